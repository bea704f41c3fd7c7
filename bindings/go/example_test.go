package dynet_test

import (
	"errors"
	"fmt"
	"log"

	"dynet-rs/dynet"
)

// must keeps the examples short. A service would return the error.
func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

// Fit y = 2a - 3b, with a new graph for each step.
func Example() {
	model := must(dynet.NewModel())
	defer model.Close()
	weight := must(model.AddParam("w", dynet.Dims(1, 2), dynet.Constant(0)))
	trainer := must(dynet.NewTrainer(model, dynet.SGD))
	g := must(dynet.NewGraph())
	defer g.Close()

	for range 100 {
		check(g.Clear())
		x := g.Input(dynet.Dims(2).WithBatch(3), []float32{1, 0, 0, 1, 1, 1})
		y := g.Input(dynet.Dims(1).WithBatch(3), []float32{2, -3, -1})
		check(g.Parameter(weight).MatMul(x).SquaredDistance(y).Backward())
		must(trainer.Update())
	}
	fmt.Printf("%.2f\n", must(weight.Values()))
	// Output: [2.00 -3.00]
}

// A failure travels with the expression, so one check at the end is enough.
func ExampleExpr_Err() {
	g := must(dynet.NewGraph())
	defer g.Close()
	result := g.Ones(dynet.Dims(2, 3)).MatMul(g.Vector(1, 2)).Tanh().SumElems()
	fmt.Println(errors.Is(result.Err(), dynet.ErrInvalidArgument))
	fmt.Println(result.Err())
	// Output:
	// true
	// dynet: matmul({2,3}, {2}): 3 columns cannot be multiplied by 2 rows
}

// Matrices are column-major.
func ExampleExpr_Value() {
	g := must(dynet.NewGraph())
	defer g.Close()
	matrix := g.Input(dynet.Dims(2, 3), []float32{1, 2, 3, 4, 5, 6})
	fmt.Println(matrix, must(matrix.Pick(0, 0).Value()))
	// Output: Expr{2,3} [1 3 5]
}

// States never change, so two continuations can share a prefix.
func ExampleRNN_Start() {
	model, g := must(dynet.NewModel()), must(dynet.NewGraph())
	defer g.Close()
	lstm := must(model.AddRNN(dynet.VanillaLSTM, 2, 1, 8))
	prefix := lstm.Start(g).Step(g.Vector(1))
	left, right := prefix.Step(g.Vector(2)), prefix.Step(g.Vector(3))
	fmt.Println(dynet.Concatenate(1, left.Output(), right.Output()), len(left.Parts()))
	// Output: Expr{8,2} 4
}

func ExampleModel_PopulateFromBytes() {
	trained, fresh := must(dynet.NewModel()), must(dynet.NewModel())
	must(trained.AddParam("w", dynet.Dims(2), dynet.Values(4, 5)))
	weight := must(fresh.AddParam("w", dynet.Dims(2), dynet.Init{}))
	check(fresh.PopulateFromBytes(must(trained.Bytes(dynet.FormatSafetensors))))
	fmt.Println(must(weight.Values()))
	// Output: [4 5]
}
