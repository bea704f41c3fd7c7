package dynet

import (
	"fmt"
	"sync/atomic"

	"dynet-rs/dynet/raw"
)

// A Graph is the computation for one example or one batch. It is cheap to make, and cheaper to [Graph.Clear].
// Any goroutine may use it, but one at a time: a second call at once fails with [ErrInvalidState].
type Graph struct {
	handle *handle[*raw.Graph]
	// Set only in the stand-in that a failed expression points to.
	failure        error
	spare          atomic.Pointer[scratch]
	hasCustomNodes atomic.Bool
}

// NewGraph makes an empty graph.
func NewGraph() (*Graph, error) {
	object := raw.GraphNew()
	if object == nil {
		if _, err := BuildInfo(); err != nil {
			return nil, err
		}
		return nil, &Error{ErrOutOfMemory, "there is no memory for a graph"}
	}
	return &Graph{handle: newHandle(object, raw.GraphFree)}, nil
}

// Close frees the graph. Its expressions can no longer be used.
func (graph *Graph) Close() error {
	if graph == nil {
		return nil
	}
	return graph.handle.shut()
}

func (graph *Graph) hold(call *call) *raw.Graph {
	switch {
	case graph == nil:
		call.refuse(ErrClosed, "the graph is nil, or the expression is the zero Expr")
		return nil
	case graph.failure != nil:
		call.fail(graph.failure)
		return nil
	}
	call.graph = graph
	return graph.handle.holdFor(call, "graph")
}

// borrow is hold for a call that only adds nodes, where counting the use would add a quarter to cgo's cost. It is
// safe because the library never unmaps a graph, and itself puts off a free that comes during a call. That free would
// run the callbacks of custom nodes, though, which such a call must not.
func (graph *Graph) borrow(call *call) *raw.Graph {
	if graph == nil || graph.handle == nil || !graph.handle.isOpen() || graph.hasCustomNodes.Load() {
		return graph.hold(call)
	}
	call.graph = graph
	return graph.handle.object
}

// Vector is an [Graph.Input] of one axis.
func (graph *Graph) Vector(values ...float32) Expr { return graph.Input(Dims(len(values)), values) }

// SparseInput is a tensor that holds values at positions, and filler elsewhere. Positions count in storage order
// through the whole batch. Where one repeats, its last value counts.
func (graph *Graph) SparseInput(shape Shape, positions []int, values []float32, filler float32) Expr {
	call := call{name: "sparse_input"}
	graphC, shapeC := graph.borrow(&call), call.shape(shape)
	positionsC := call.indices(new([shortList]uint32), "positions", positions)
	if len(positions) != len(values) {
		call.refuse(ErrInvalidArgument, fmt.Sprintf("there are %d positions and %d values", len(positions), len(values)))
	}
	if call.ok() {
		call.add(raw.SparseInput(graphC, &shapeC, listStart(positionsC), listStart(values), listCount(values), filler))
	}
	return call.endNode()
}

// An Expr is a node of a graph, or the error that kept it from being added. It is a small value that needs no
// closing. It becomes stale when its graph is cleared, or reverted past it. The zero Expr stands for an optional
// argument that is left out.
type Expr struct {
	graph *Graph
	id    raw.Expr
}

func failed(err error) Expr { return Expr{graph: &Graph{failure: err}} }

// Graph gives the expression's graph. Every call on that of a failed expression gives its error.
func (x Expr) Graph() *Graph { return x.graph }

// Err tells, without evaluating anything, why the expression cannot be used.
func (x Expr) Err() error { return x.ask("expr_error", raw.ExprError) }

// Shape gives the shape of the value, without evaluating it.
func (x Expr) Shape() (Shape, error) {
	call := call{name: "shape"}
	shape := x.shapeIn(&call, x.graph.hold(&call))
	return shape, call.end()
}

func (x Expr) shapeIn(call *call, graph *raw.Graph) Shape {
	return call.readShape(func(to *raw.Shape) *raw.Error { return raw.ExprShape(graph, x.id, to) })
}

// Value gives a copy of the value, evaluating the nodes up to x that have not been evaluated yet. Those are batched
// together, so build as much as you can first.
func (x Expr) Value() ([]float32, error) { return x.read("value", raw.Value) }

// Gradient gives the gradient of the last backward pass's loss with respect to x.
func (x Expr) Gradient() ([]float32, error) { return x.read("gradient", raw.Gradient) }

func (x Expr) read(name string, read func(*raw.Graph, raw.Expr, *float32, uint) *raw.Error) ([]float32, error) {
	call := call{name: name}
	graph := x.graph.hold(&call)
	// Go cannot recover from a failed allocation, so the library makes its own first.
	if call.ok() {
		call.check(raw.IncrementalForward(graph, x.id))
	}
	values := make([]float32, x.shapeIn(&call, graph).Size())
	if call.ok() {
		call.check(read(graph, x.id, listStart(values), listCount(values)))
	}
	if err := call.end(); err != nil {
		return nil, err
	}
	return values, nil
}

// ValueTo is [Expr.Value] into a slice of exactly the value's size.
func (x Expr) ValueTo(values []float32) error {
	call := call{name: "value"}
	if graph := x.graph.hold(&call); call.ok() {
		call.check(raw.Value(graph, x.id, listStart(values), listCount(values)))
	}
	return call.end()
}

// Scalar is [Expr.Value] for an expression that holds one number.
func (x Expr) Scalar() (float32, error) {
	var value [1]float32
	err := x.ValueTo(value[:])
	return value[0], err
}

// IncrementalForward evaluates the nodes up to x that have not been evaluated yet.
func (x Expr) IncrementalForward() error { return x.ask("incremental_forward", raw.IncrementalForward) }

func (x Expr) ask(name string, run func(*raw.Graph, raw.Expr) *raw.Error) error {
	call := call{name: name}
	if graph := x.graph.hold(&call); call.ok() {
		call.check(run(graph, x.id))
	}
	return call.end()
}

// String shows the shape or the error. It evaluates nothing.
func (x Expr) String() string {
	shape, err := x.Shape()
	if err != nil {
		return "Expr(" + err.Error() + ")"
	}
	return "Expr" + shape.String()
}
