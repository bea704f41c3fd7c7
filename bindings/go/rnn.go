package dynet

import (
	"runtime"

	"dynet-rs/dynet/raw"
)

// An RNN is a stack of recurrent layers. It keeps nothing of any graph, so any number of goroutines may use it.
type RNN struct {
	// ForgetBias is added to the forget gate, in the LSTMs that have one of their own. It starts as 1.
	ForgetBias float32
	// WeightNoise is the deviation of normal noise on the weights, drawn anew for each step.
	WeightNoise float32
	// Frozen keeps the gradients of the sequences started from now on from reaching the parameters.
	Frozen bool

	layers    layers
	described raw.RNN
}

// AddRNN adds the parameters of a stack of recurrent layers, in a new sub-collection.
func (model *Model) AddRNN(cell Cell, layers, inputSize, hiddenSize int) (*RNN, error) {
	call := call{name: "add_rnn"}
	modelC := model.hold(&call)
	described := raw.RNN{
		Cell:       int32(cell),
		Layers:     call.layerCount(layers),
		InputSize:  call.uint32("inputSize", inputSize),
		HiddenSize: call.uint32("hiddenSize", hiddenSize),
	}
	add := func(own **raw.Model, params **raw.Param, count uint) *raw.Error {
		return raw.RNNAddParameterList(&described, modelC, own, params, count)
	}
	added, err := createLayers(&call, raw.RNNParamCount(&described), add)
	if err != nil {
		return nil, err
	}
	return &RNN{ForgetBias: 1, layers: added, described: described}, nil
}

func (rnn *RNN) orZero() *RNN {
	if rnn == nil {
		return &RNN{}
	}
	return rnn
}

// Model gives the sub-collection, which closes with the RNN.
func (rnn *RNN) Model() *Model { return rnn.orZero().layers.model }

// Close frees the handles. The model keeps the parameters.
func (rnn *RNN) Close() error { return rnn.orZero().layers.close() }

// Start adds the weights to a graph, and gives the zero state. Call it once for a graph: every sequence can go on
// from the same state.
func (rnn *RNN) Start(graph *Graph) RNNState {
	rnn = rnn.orZero()
	call := call{name: "start"}
	graphC, params := graph.hold(&call), rnn.layers.params.holdFor(&call, "RNN")
	loaded := &sequence{described: rnn.described}
	if call.ok() {
		loaded.described.ForgetBias, loaded.described.WeightNoise = rnn.ForgetBias, rnn.WeightNoise
		described := loaded.described
		loaded.weights = call.newState(int(raw.RNNWeightCount(&described)))
		loaded.partCount = int(raw.RNNStateCount(&described))
		call.check(raw.RNNLoad(graphC, &described, listStart(params), listCount(params), !rnn.Frozen,
			listStart(loaded.weights), listCount(loaded.weights)))
	}
	return RNNState{call.endState(nil), loaded}
}

// A sequence is what the states that follow one start have in common.
type sequence struct {
	described raw.RNN
	weights   []raw.Expr
	partCount int
	rates     [3]float32
	// Nil without dropout. The first step draws them.
	masks []raw.Expr
}

// An RNNState is an RNN after some inputs. It is a value that never changes, so a search can branch from any state.
// Like an [Expr], it carries the first error on the way to it.
type RNNState struct {
	state
	sequence *sequence
}

// Step feeds the next input.
func (s RNNState) Step(x Expr) RNNState {
	call := call{name: "rnn_step"}
	graph, xC := s.output.graph.borrow(&call), call.expr(x)
	var next []raw.Expr
	if of := s.sequence; call.ok() {
		next = call.newState(of.partCount)
		if of.masks == nil {
			call.add(raw.RNNStep(graph, &of.described, listStart(of.weights), listCount(of.weights), nil, 0,
				listStart(s.parts), listCount(s.parts), xC, listStart(next), listCount(next)))
		} else {
			call.add(of.stepWithDropout(graph, s.parts, xC, next))
		}
	}
	return RNNState{call.endState(next), s.sequence}
}

func (of *sequence) stepWithDropout(graph *raw.Graph, last []raw.Expr, x raw.Expr, next []raw.Expr) raw.Expr {
	dropout := raw.RNNDropout{Rates: of.rates, MaskCount: listCount(of.masks)}
	if len(of.masks) > 0 {
		var pinner runtime.Pinner
		defer pinner.Unpin()
		pinner.Pin(&of.masks[0])
		dropout.Masks = &of.masks[0]
	}
	return raw.RNNStepWithDropout(graph, &of.described, listStart(of.weights), listCount(of.weights), &dropout,
		listStart(last), listCount(last), x, listStart(next), listCount(next))
}

// Transduce feeds each input in turn, and gives the output after each.
func (s RNNState) Transduce(xs []Expr) []Expr {
	outputs := make([]Expr, len(xs))
	for i, x := range xs {
		s = s.Step(x)
		outputs[i] = s.output
	}
	return outputs
}

// WithDropout gives the same state with dropout on each layer's input and last output. The steps that follow share
// their masks, so call it once for each sequence.
func (s RNNState) WithDropout(inputRate, hiddenRate float32) RNNState {
	if s.sequence != nil {
		described, dropped := s.sequence.described, *s.sequence
		dropped.rates = [3]float32{inputRate, hiddenRate, 0}
		dropped.masks = make([]raw.Expr, raw.RNNMaskCount(&described))
		s.sequence = &dropped
	}
	return s
}

// WithParts gives the state that has these parts, in the order of Parts. Given only cells, it keeps the outputs.
func (s RNNState) WithParts(parts ...Expr) RNNState {
	call := call{name: "rnn_set_state"}
	graph, partsC := s.output.graph.borrow(&call), call.exprs(new([shortList]raw.Expr), parts)
	var next []raw.Expr
	if call.ok() {
		next = call.newState(s.sequence.partCount)
		call.add(raw.RNNSetState(graph, &s.sequence.described, listStart(s.parts), listCount(s.parts),
			listStart(partsC), listCount(partsC), listStart(next), listCount(next)))
	}
	return RNNState{call.endState(next), s.sequence}
}
