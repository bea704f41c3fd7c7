package dynet

import "dynet-rs/dynet/raw"

// A Trainer changes a model's parameters by their gradients. Calls from several goroutines take turns.
type Trainer handle[*raw.Trainer]

// TrainerOptions are a trainer's settings. Change those that [Trainer.Options] gives.
type TrainerOptions = raw.TrainerOptions

// NewTrainer makes a trainer with DyNet's settings for the method. It also trains parameters that are added later.
func NewTrainer(model *Model, method Method) (*Trainer, error) {
	call := call{name: "new_trainer"}
	modelC := model.hold(&call)
	made, err := create(&call, raw.TrainerFree, func(to **raw.Trainer) *raw.Error {
		return raw.TrainerNew(modelC, int32(method), to)
	})
	return (*Trainer)(made), err
}

// Close frees the trainer.
func (trainer *Trainer) Close() error { return (*handle[*raw.Trainer])(trainer).shut() }

func (trainer *Trainer) hold(call *call) *raw.Trainer {
	return (*handle[*raw.Trainer])(trainer).holdFor(call, "trainer")
}

// Options gives the current settings.
func (trainer *Trainer) Options() (TrainerOptions, error) {
	var options TrainerOptions
	err := trainer.passOptions(raw.TrainerGetOptions, &options)
	return options, err
}

// SetOptions replaces the settings, unless one is out of range.
func (trainer *Trainer) SetOptions(options TrainerOptions) error {
	return trainer.passOptions(raw.TrainerSetOptions, &options)
}

// SetLearningRate changes that one setting.
func (trainer *Trainer) SetLearningRate(rate float32) error {
	options, err := trainer.Options()
	if err != nil {
		return err
	}
	options.LearningRate = rate
	return trainer.SetOptions(options)
}

func (trainer *Trainer) passOptions(to func(*raw.Trainer, *TrainerOptions) *raw.Error, options *TrainerOptions) error {
	call := call{name: "options"}
	if trainerC := trainer.hold(&call); call.ok() {
		call.check(to(trainerC, options))
	}
	return call.end()
}
