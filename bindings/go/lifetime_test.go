package dynet_test

import (
	"errors"
	"io"
	"reflect"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"dynet-rs/dynet"
)

// collect forces a collection, and lets the cleanups that it finds run.
func collect() {
	runtime.GC()
	runtime.Gosched()
}

func together(count int, work func(worker int)) {
	var workers sync.WaitGroup
	for worker := range count {
		workers.Go(func() { work(worker) })
	}
	workers.Wait()
}

func newHandles() []io.Closer {
	model := must(dynet.NewModel())
	return []io.Closer{
		model,
		must(dynet.NewGraph()),
		must(model.AddLookupTable("", 2, dynet.Dims(2), dynet.Init{})),
		must(dynet.NewTrainer(model, dynet.Adam)),
		must(model.AddRNN(dynet.GRU, 1, 2, 2)),
		must(model.AddTreeLSTM(dynet.NaryTree, 2, 1, 2, 2)),
		must(model.AddSoftmaxLayer(2, 2)),
	}
}

// callEveryMethod passes those of the arguments whose types fit, and zero values for the rest. It gives the error of
// each method that can have one.
func callEveryMethod(receiver any, arguments ...any) map[string]error {
	errs, value := map[string]error{}, reflect.ValueOf(receiver)
	for i := range value.NumMethod() {
		method, name := value.Method(i), value.Type().Method(i).Name
		if name == "Close" || name == "Raw" || name == "FromRaw" {
			continue
		}
		in := make([]reflect.Value, method.Type().NumIn())
		for j := range in {
			in[j] = reflect.Zero(method.Type().In(j))
			if at := slices.IndexFunc(arguments, func(a any) bool { return reflect.TypeOf(a) == in[j].Type() }); at >= 0 {
				in[j] = reflect.ValueOf(arguments[at])
			}
		}
		call := method.Call
		if method.Type().IsVariadic() {
			call = method.CallSlice
		}
		out := call(in)
		switch last := out[len(out)-1].Interface().(type) {
		case dynet.Expr:
			errs[name] = errorOf(last.Value())
		case interface{ Output() dynet.Expr }:
			errs[name] = errorOf(last.Output().Value())
		case error:
			errs[name] = last
		case nil:
			errs[name] = nil
		}
	}
	return errs
}

func TestEveryMethodRefusesAClosedNilOrZeroReceiver(t *testing.T) {
	g := must(dynet.NewGraph())
	receivers := []any{g.Vector(1), dynet.Expr{}, dynet.RNNState{}, dynet.TreeBuilder{}}
	for _, handle := range append(newHandles(), g) {
		check(handle.Close())
		kind := reflect.TypeOf(handle)
		for _, unusable := range []any{handle, reflect.Zero(kind).Interface(), reflect.New(kind.Elem()).Interface()} {
			check(unusable.(io.Closer).Close())
			receivers = append(receivers, unusable)
		}
	}
	open, calls := newGraph(t), 0
	for _, receiver := range receivers {
		for name, err := range callEveryMethod(receiver, open, open.Vector(1)) {
			if calls++; !errors.Is(err, dynet.ErrClosed) {
				t.Errorf("%T.%s gave %v", receiver, name, err)
			}
		}
	}
	if calls < 400 {
		t.Errorf("only %d methods were called", calls)
	}
}

func TestEveryOperationSurvivesOddArguments(t *testing.T) {
	g, accepted := newGraph(t), 0
	for _, number := range []int{-1, 0, 1, 1 << 40} {
		for _, list := range [][]int{nil, {}, {number}} {
			check(g.Clear())
			x := g.Input(dynet.Dims(2, 2), []float32{1, 2, 3, 4})
			for name, err := range callEveryMethod(x, x, number, list) {
				if err == nil {
					accepted++
				} else if errors.Is(err, dynet.ErrInternal) || !errors.As(err, new(*dynet.Error)) {
					t.Errorf("%s with %d and %v gave %v", name, number, list, err)
				}
			}
			wantValue(t, x, 1, 2, 3, 4)
		}
	}
	if accepted < 12*60 {
		t.Errorf("only %d calls were accepted", accepted)
	}
}

func TestClosingDuringOtherCallsIsSafe(t *testing.T) {
	for _, handle := range newHandles() {
		together(4, func(worker int) {
			g := newGraph(t)
			for range 3 {
				for name, err := range callEveryMethod(handle, g, 1, dynet.Dims(2)) {
					if errors.Is(err, dynet.ErrInternal) {
						t.Errorf("%T.%s gave %v", handle, name, err)
					}
				}
				if worker >= 2 {
					check(handle.Close())
				}
			}
		})
	}
}

func TestOneGraphOnManyGoroutinesGivesTheValueOrAnError(t *testing.T) {
	x := newGraph(t).Vector(1, 2)
	together(4, func(int) {
		for range 200 {
			if value, err := dynet.Sum(x, x, x, x, x).SelectRows([]int{1}).Value(); err == nil {
				wantNear(t, value, 10)
			} else {
				wantError(t, err, dynet.ErrInvalidState, "in use")
			}
		}
	})
}

func TestGoroutinesShareAModelWhileTheCollectorRuns(t *testing.T) {
	model := must(dynet.NewModel())
	weight := must(model.AddParam("", dynet.Dims(1, 2), dynet.Values(3, 4)))
	together(8, func(worker int) {
		for range 5 {
			// Neither this graph nor this handle is ever closed.
			g := must(dynet.NewGraph())
			w := g.Parameter(must(model.Params())[0])
			collect()
			loss := w.MatMul(g.Vector(float32(worker), 1))
			collect()
			wantValue(t, loss, float64(3*worker+4))
			check(loss.Backward())
		}
	})
	wantNear(t, must(weight.Gradient()), 5*28, 5*8)
}

func TestHandlesOutliveTheirModel(t *testing.T) {
	g, model := newGraph(t), must(dynet.NewModel())
	weight, trainer := must(model.AddParam("", dynet.Dims(1), dynet.Values(3))), must(dynet.NewTrainer(model, dynet.SGD))
	check(model.Close())
	collect()
	check(g.Parameter(weight).Backward())
	must(trainer.Update())
	wantNear(t, must(weight.Values()), 2.9)
	check(weight.Close())
	wantError(t, g.Parameter(weight).Err(), dynet.ErrClosed, "parameter")
}

// The library lets a custom operation go only when it frees the graph, so that shows the cleanup at work.
func TestAForgottenGraphIsFreed(t *testing.T) {
	freed := make(chan struct{})
	func() {
		op := &product{func() error { return nil }}
		runtime.AddCleanup(op, func(freed chan struct{}) { close(freed) }, freed)
		g := must(dynet.NewGraph())
		wantValue(t, g.Custom("", op, dynet.Dims(1), g.Vector(2), g.Vector(3)), 6)
	}()
	for range 1000 {
		collect()
		select {
		case <-freed:
			return
		case <-time.After(10 * time.Millisecond):
		}
	}
	t.Error("the graph was never freed")
}
