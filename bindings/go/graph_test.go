package dynet_test

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"dynet-rs/dynet"
	"dynet-rs/dynet/raw"
)

func newGraph(t *testing.T) *dynet.Graph {
	g := must(dynet.NewGraph())
	t.Cleanup(func() { g.Close() })
	return g
}

func wantNear(t *testing.T, got []float32, want ...float64) {
	t.Helper()
	if !slices.EqualFunc(got, want, func(a float32, b float64) bool { return math.Abs(float64(a)-b) < 1e-5 }) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func wantValue(t *testing.T, x dynet.Expr, want ...float64) {
	t.Helper()
	wantNear(t, must(x.Value()), want...)
}

func wantError(t *testing.T, err error, kind dynet.ErrorKind, text string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want kind %d with %q", err, int(kind), text)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func TestEachKindOfArgumentArrives(t *testing.T) {
	g := newGraph(t)
	v, m := g.Vector(1, 2, 3), g.Input(dynet.Dims(2, 3), []float32{1, 2, 3, 4, 5, 6})
	wantValue(t, m.MatMul(v), 22, 28)
	wantValue(t, v.SubtractFromScalar(10), 9, 8, 7)
	wantValue(t, v.Tanh().Pick(1, 0), math.Tanh(2))
	wantValue(t, dynet.AffineTransform(g.Vector(1, -1), m, v), 23, 27)
	wantValue(t, dynet.Concatenate(1, v, v.Square()).SumDim([]int{1}, false), 2, 6, 12)
	wantValue(t, m.StridedSelect([]int{1, 2}, []int{1, 0}, []int{2, 3}), 2, 6)
	wantValue(t, m.Reshape(dynet.Dims(3).WithBatch(2)).SumDim(nil, true), 5, 7, 9)
	wantValue(t, g.SparseInput(dynet.Dims(3), []int{2}, []float32{7}, -1), -1, -1, 7)
	cube := m.Reshape(dynet.Dims(1, 2, 3))
	wantValue(t, cube.Contract3D1D(v, dynet.Expr{}), 22, 28)
	wantValue(t, cube.Contract3D1D(v, g.Ones(dynet.Dims(1, 2))), 23, 29)
	wantValue(t, dynet.Sum(slices.Repeat([]dynet.Expr{v}, 1000)...), 1000, 2000, 3000)
	if shape := must(g.OneHot(4, []int{1, 3}).Shape()); shape != dynet.Dims(4).WithBatch(2) || shape.String() != "{4X2}" {
		t.Errorf("the shape is %v", shape)
	}
}

func TestGradientsAndNewInputs(t *testing.T) {
	g := newGraph(t)
	x := g.Vector(1, 2)
	loss := x.Cube().SumElems()
	check(loss.Backward())
	wantNear(t, must(x.Gradient()), 3, 12)
	check(x.SetInput([]float32{2, 3}))
	check(loss.Forward())
	wantValue(t, loss, 35)
}

func TestTheFirstFailureIsKeptAndTheGraphGoesOn(t *testing.T) {
	g := newGraph(t)
	v := g.Vector(1, 2, 3)
	byLibrary, byBinding := v.Pick(3, 0), v.Pick(-1, 0)
	wantError(t, dynet.Sum(v, v.Add(byLibrary), byBinding).Backward(), dynet.ErrInvalidArgument, "pick({3})")
	wantError(t, errorOf(v.CMult(byBinding).Add(byLibrary).Value()), dynet.ErrInvalidArgument, "-1 is out of range")
	wantError(t, v.Reshape(dynet.Dims(1, 1, 3)).Contract3D1D(v, byBinding).Err(), dynet.ErrInvalidArgument, "-1")
	wantValue(t, v.SumElems(), 6)
	check(g.Close())
	wantError(t, byLibrary.Err(), dynet.ErrInvalidArgument, "pick({3})")
}

func TestBadArgumentsAreErrors(t *testing.T) {
	g := newGraph(t)
	v := g.Vector(1, 2, 3)
	for name, x := range map[string]dynet.Expr{
		"too few values":       g.Input(dynet.Dims(2, 2), []float32{1}),
		"nil values":           g.Input(dynet.Dims(2), nil),
		"no values":            g.Vector(),
		"zero shape":           g.Zeros(dynet.Shape{}),
		"negative size":        g.Zeros(dynet.Dims(-1)),
		"size past 32 bits":    g.Zeros(dynet.Dims(1<<32 + 1)),
		"eight axes":           g.Zeros(dynet.Dims(1, 1, 1, 1, 1, 1, 1, 1)),
		"index past 32 bits":   v.Pick(1<<32, 0),
		"negative axis":        v.CumSum(-1),
		"nil indices":          v.SelectRows(nil),
		"empty indices":        v.PickNegLogSoftmaxBatch([]int{}),
		"negative index":       v.SelectRows([]int{0, -1}),
		"empty list":           dynet.Sum(),
		"positions and values": g.SparseInput(dynet.Dims(3), []int{0}, []float32{1, 2}, 0),
		"nil operation":        g.Custom("", nil, dynet.Dims(1)),
	} {
		t.Run(name, func(t *testing.T) { wantError(t, x.Err(), dynet.ErrInvalidArgument, "") })
	}
	wantError(t, errorOf(v.Scalar()), dynet.ErrInvalidArgument, "")
	wantError(t, v.ValueTo(nil), dynet.ErrInvalidArgument, "")
	wantError(t, errorOf(g.RandomNormal(dynet.Dims(1<<20, 1<<20), 0, 1).Value()), dynet.ErrOutOfMemory, "")
}

func TestStaleExpressionsAreErrors(t *testing.T) {
	g, other := newGraph(t), newGraph(t)
	kept := g.Vector(1)
	check(g.Checkpoint())
	reverted := kept.Exp()
	check(g.Revert())
	for _, x := range []dynet.Expr{reverted, kept.Add(other.Vector(1)), kept.Add(dynet.Expr{})} {
		wantError(t, x.Err(), dynet.ErrStaleExpression, "")
	}
	wantValue(t, kept, 1)
	check(g.Clear())
	wantError(t, errorOf(kept.Value()), dynet.ErrStaleExpression, "stale")
}

func TestAddingNodesAllocatesNothing(t *testing.T) {
	g, model := newGraph(t), must(dynet.NewModel())
	table := must(model.AddLookupTable("", 5, dynet.Dims(3), dynet.Init{}))
	state := must(model.AddRNN(dynet.VanillaLSTM, 1, 3, 3)).Start(g)
	var last dynet.Expr
	allocations := testing.AllocsPerRun(100, func() {
		x := g.Lookup(table, 1).Add(g.Input(dynet.Dims(3), []float32{1, 2, 3})).Tanh()
		last = dynet.Concatenate(0, x, state.Step(x).Output()).SelectRows([]int{0, 5, 1, 1, 1})
		last = dynet.Sum(last, last, last, last, last).PickNegLogSoftmax(1)
	})
	if check(last.Err()); allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestRawCallsMixWithTheRest(t *testing.T) {
	g := newGraph(t)
	v := g.Vector(4, 5, 6)
	var deferred raw.Expr
	check(g.Raw(func(graph *raw.Graph) *raw.Error {
		deferred = raw.PickBatch(graph, v.Raw(), nil, 1, 0)
		return raw.SetIndices(graph, deferred, &[]uint32{2}[0], 1)
	}))
	wantValue(t, g.FromRaw(deferred), 6)
	wantError(t, g.Raw(raw.GraphRevert), dynet.ErrInvalidState, "")
}

// product multiplies two tensors, after running a hook.
type product struct{ hook func() error }

func (p product) Forward(args []dynet.Tensor, result []float32) error {
	for i := range result {
		result[i] = args[0].Values[i] * args[1].Values[i]
	}
	return p.hook()
}

func (p product) Backward(args []dynet.Tensor, _ dynet.Tensor, gradient []float32, arg int, to []float32) error {
	for i := range to {
		to[i] += gradient[i] * args[1-arg].Values[i]
	}
	return p.hook()
}

func TestCustomOperations(t *testing.T) {
	g := newGraph(t)
	x, y := g.Vector(1, 2), g.Vector(3, 4)
	multiply := func(hook func() error) dynet.Expr { return g.Custom("product", product{hook}, dynet.Dims(2), x, y) }
	loss := multiply(func() error { collect(); return nil }).Add(x).SumElems()
	wantValue(t, loss, 14)
	check(loss.Backward())
	wantNear(t, must(x.Gradient()), 4, 5)
	wantNear(t, must(y.Gradient()), 1, 2)

	for text, hook := range map[string]func() error{
		"not today": func() error { return errors.New("not today") },
		"a panic":   func() error { panic("a panic") },
		"in use":    func() error { return x.Exp().Err() },
	} {
		wantError(t, errorOf(multiply(hook).Value()), dynet.ErrCallback, text)
	}
	check(g.Clear())
	x, y = g.Vector(1, 2), g.Vector(3, 4)
	wantValue(t, multiply(g.Close), 3, 8)
	wantError(t, x.Err(), dynet.ErrClosed, "graph")
}
