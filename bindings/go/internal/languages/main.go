// Languages is the model of tests/languages/compare.py, in Go.
package main

import (
	"fmt"
	"os"

	"dynet-rs/dynet"
	. "dynet-rs/dynet/internal/must"
)

func main() {
	sentence, model := []int{0, 3, 1, 4, 1, 2}, Must(dynet.NewModel())
	rnn := Must(model.AddRNN(dynet.VanillaLSTM, 1, 3, 4))
	words := Must(model.AddLookupTable("words", 5, dynet.Dims(3), dynet.Init{}))
	output := Must(model.AddParam("output", dynet.Dims(5, 4), dynet.Init{}))
	bias := Must(model.AddParam("bias", dynet.Dims(5), dynet.Init{}))
	for _, file := range os.Args[2:] {
		Check(model.Populate(file))
		trainer := Must(dynet.NewTrainer(model, dynet.Adam))
		for range 3 {
			g := Must(dynet.NewGraph())
			state, losses := rnn.Start(g), []dynet.Expr{}
			for i, following := range sentence[1:] {
				state = state.Step(g.Lookup(words, sentence[i]))
				scores := dynet.AffineTransform(g.Parameter(bias), g.Parameter(output), state.Output())
				losses = append(losses, scores.PickNegLogSoftmax(following))
			}
			loss := dynet.Sum(losses...)
			fmt.Print(float64(Must(loss.Scalar())), " ")
			Check(loss.Backward())
			Check(g.Close())
			Must(trainer.Update())
		}
		fmt.Println()
	}
	Check(model.Save(os.Args[1]+".txt", dynet.FormatText))
	Check(model.Save(os.Args[1]+".safetensors", dynet.FormatSafetensors))
}
