package dynet_test

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"dynet-rs/dynet"
)

func fileWith(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "file")
	check(os.WriteFile(path, []byte(text), 0o644))
	return path
}

func fill(model *dynet.Model, value float32) {
	for _, param := range must(model.Params()) {
		check(param.Initialize(dynet.Constant(value)))
	}
}

func TestInitialValues(t *testing.T) {
	model := must(dynet.NewModel())
	start := func(init dynet.Init) []float32 {
		return must(must(model.AddParam("", dynet.Dims(2, 2), init)).Values())
	}
	wantNear(t, start(dynet.Identity()), 1, 0, 0, 1)
	wantNear(t, start(dynet.Normal(3, 0)), 3, 3, 3, 3)
	q := start(dynet.Orthogonal(2))
	wantNear(t, []float32{q[0]*q[0] + q[1]*q[1], q[0]*q[2] + q[1]*q[3]}, 4, 0)
	if values := start(dynet.Uniform(5, 6)); slices.Min(values) < 5 || slices.Max(values) > 6 {
		t.Errorf("uniform values are %v", values)
	}
	dynet.SetSeed(7)
	byDefault := start(dynet.Init{})
	if dynet.SetSeed(7); !slices.Equal(byDefault, start(dynet.Glorot(1))) {
		t.Error("the zero Init is not Glorot's")
	}
}

func TestBadModelArgumentsAreErrors(t *testing.T) {
	model := must(dynet.NewModel())
	for _, err := range []error{
		errorOf(model.AddParam("", dynet.Dims(2), dynet.Values())),
		errorOf(model.AddParam("", dynet.Dims(2), dynet.Values(1, 2, 3))),
		errorOf(model.AddParam("a\x00b", dynet.Dims(2), dynet.Init{})),
		errorOf(model.AddLookupTable("", -1, dynet.Dims(2), dynet.Init{})),
		errorOf(model.AddRNN(dynet.GRU, 1<<31, 2, 2)),
		errorOf(model.AddRNN(dynet.GRU, 1, 0, 2)),
		errorOf(model.AddRNN(dynet.Cell(99), 1, 2, 2)),
		errorOf(model.AddTreeLSTM(dynet.NaryTree, 0, 1, 2, 2)),
		errorOf(dynet.NewTrainer(model, dynet.Method(-1))),
		must(dynet.NewTrainer(model, dynet.SGD)).SetLearningRate(float32(math.NaN())),
		dynet.SetThreads(-1),
	} {
		wantError(t, err, dynet.ErrInvalidArgument, "")
	}
	if count := must(model.ParamCount()); count != 0 {
		t.Errorf("failed calls left %d parameters", count)
	}
}

func TestFilesAndKeys(t *testing.T) {
	model, path := must(dynet.NewModel()), fileWith(t, "not a model")
	must(model.AddParam("other", dynet.Dims(1), dynet.Init{}))
	encoder := must(model.AddSubcollection("encoder"))
	weight := must(encoder.AddParam("w", dynet.Dims(2), dynet.Values(1, 2)))
	wantError(t, model.Populate(path), dynet.ErrFile, "")
	wantError(t, model.PopulateFromBytes(nil), dynet.ErrFile, "")
	wantError(t, model.PopulateFromKey(path+"-missing", "/encoder"), dynet.ErrFile, "missing")
	for _, format := range []dynet.Format{dynet.FormatText, dynet.FormatSafetensors} {
		check(model.Save(path, format))
		check(weight.SetValues(1, []float32{9}))
		check(encoder.PopulateFromKey(path, "/encoder"))
		wantNear(t, must(weight.Values()), 1, 2)
	}
	if names := encoder.Name() + " " + weight.Name(); names != "/encoder/ /encoder/w" {
		t.Errorf("the names are %s", names)
	}
}

func TestEmbeddingsAndSoftmaxLayers(t *testing.T) {
	g, model, words := newGraph(t), must(dynet.NewModel()), []string{"a", "b", "c"}
	table, path := must(model.AddLookupTable("", 3, dynet.Dims(2), dynet.Constant(0))), fileWith(t, "c 1 2\nz 3 4\n")
	if found := must(table.LoadEmbeddings(path, words)); found != 1 {
		t.Errorf("%d words were found", found)
	}
	wantValue(t, g.LookupBatch(table, []int{2, 0}), 1, 2, 0, 0)
	wantError(t, errorOf(table.LoadEmbeddings(path, []string{"a", "a"})), dynet.ErrInvalidArgument, "repeated")

	model = must(dynet.NewModel())
	flat := must(model.AddSoftmaxLayer(2, 5))
	factored := must(model.AddFactoredSoftmaxLayer(2, fileWith(t, "x c\ny a\ny b\n"), dynet.Classes, words))
	fill(model, 0)
	x := g.Vector(1, 2)
	wantValue(t, x.SoftmaxLayerLoss(flat, true, []int{4}), math.Log(5))
	wantValue(t, x.SoftmaxLayerLogDistribution(factored, true).Exp(), 0.25, 0.25, 0.5)
	check(must(model.Params())[1].SetValues(3, []float32{100}))
	check(g.Invalidate())
	if id := must(flat.Sample(x)); id != 3 {
		t.Errorf("the sample is %d", id)
	}
}

func logistic(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

// lstmStep is a vanilla LSTM of size 1 whose weights are all 0.5.
func lstmStep(x, c, h float64) (float64, float64) {
	z := 0.5 * (x + h + 1)
	c = logistic(z)*math.Tanh(z) + logistic(z+1)*c
	return c, logistic(z) * math.Tanh(c)
}

func TestRecurrentStates(t *testing.T) {
	g, model := newGraph(t), must(dynet.NewModel())
	lstm := must(model.AddRNN(dynet.VanillaLSTM, 1, 1, 1))
	fill(lstm.Model(), 0.5)
	start := lstm.Start(g)
	first := start.Step(g.Vector(1))
	c, h := lstmStep(1, 0, 0)
	for _, x := range []float64{2, -3} {
		nextC, nextH := lstmStep(x, c, h)
		wantValue(t, dynet.Concatenate(0, first.Step(g.Vector(float32(x))).Parts()...), nextC, nextH)
	}
	_, h = lstmStep(1, 2, 3)
	wantValue(t, start.WithParts(g.Vector(2), g.Vector(3)).Step(g.Vector(1)).Output(), h)

	// A mask makes each input 0 or doubles it, and stays for the whole sequence.
	seen := map[bool]bool{}
	for range 20 {
		outputs := start.WithDropout(0.5, 0).Transduce([]dynet.Expr{g.Vector(1), g.Vector(1)})
		isKept := must(outputs[0].Scalar()) > 0.3
		x := map[bool]float64{true: 2, false: 0}[isKept]
		c, h := lstmStep(x, 0, 0)
		_, h = lstmStep(x, c, h)
		wantValue(t, outputs[1], h)
		seen[isKept] = true
	}
	if len(seen) != 2 {
		t.Error("every sequence had the same mask")
	}

	wantError(t, first.Step(g.Vector(1, 2)).Step(g.Vector(1)).Output().Err(), dynet.ErrInvalidArgument, "rnn_step")
	wantError(t, start.WithDropout(2, 0).Step(g.Vector(1)).Output().Err(), dynet.ErrInvalidArgument, "")
	lstm.Frozen = true
	check(lstm.Start(g).Step(g.Vector(1)).Output().Backward())
	if norm := must(model.GradientNorm()); norm != 0 {
		t.Errorf("a frozen RNN has a gradient of %v", norm)
	}
}

func TestTreeStates(t *testing.T) {
	g, model := newGraph(t), must(dynet.NewModel())
	lstm := must(model.AddTreeLSTM(dynet.UnidirectionalTree, 2, 1, 1, 1))
	fill(model, 0.5)
	tree := lstm.Start(g)
	read := func(xs ...float64) (h float64) {
		var c float64
		for _, x := range xs {
			c, h = lstmStep(x, c, h)
		}
		return h
	}
	left, right := tree.Node(g.Vector(1)), tree.Node(g.Vector(-2))
	wantValue(t, tree.Node(g.Vector(3), left, right).Output(), read(3, read(1), read(-2)))
	wantError(t, tree.Node(g.Vector(3), left, dynet.TreeState{}).Output().Err(), dynet.ErrInvalidArgument, "child")
	wantError(t, tree.Node(g.Vector(3), tree.Node(g.Vector())).Output().Err(), dynet.ErrInvalidArgument, "a size must be")
}
