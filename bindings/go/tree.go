package dynet

import "dynet-rs/dynet/raw"

// A TreeLSTM is a stack of Tree-LSTM layers. It keeps nothing of any graph, so any number of goroutines may use it.
type TreeLSTM struct {
	// Frozen keeps the gradients of the trees started from now on from reaching the parameters.
	Frozen bool

	layers                 layers
	described              raw.TreeLSTM
	weightCount, partCount int
}

// AddTreeLSTM adds the parameters of a Tree-LSTM, in a new sub-collection. In a [NaryTree], the first arity children
// of a node have weights of their own, and later ones share the last's.
func (model *Model) AddTreeLSTM(tree Tree, arity, layers, inputSize, hiddenSize int) (*TreeLSTM, error) {
	call := call{name: "add_tree_lstm"}
	modelC := model.hold(&call)
	described := &raw.TreeLSTM{
		Tree:       int32(tree),
		Arity:      call.uint32("arity", arity),
		Layers:     call.layerCount(layers),
		InputSize:  call.uint32("inputSize", inputSize),
		HiddenSize: call.uint32("hiddenSize", hiddenSize),
	}
	add := func(own **raw.Model, params **raw.Param, count uint) *raw.Error {
		return raw.TreeLSTMAddParameters(described, modelC, own, params, count)
	}
	added, err := createLayers(&call, raw.TreeLSTMParamCount(described), add)
	if err != nil {
		return nil, err
	}
	weights, parts := raw.TreeLSTMWeightCount(described), raw.TreeLSTMStateCount(described)
	return &TreeLSTM{false, added, *described, int(weights), int(parts)}, nil
}

func (lstm *TreeLSTM) orZero() *TreeLSTM {
	if lstm == nil {
		return &TreeLSTM{}
	}
	return lstm
}

// Model gives the sub-collection, which closes with the Tree-LSTM.
func (lstm *TreeLSTM) Model() *Model { return lstm.orZero().layers.model }

// Close frees the handles. The model keeps the parameters.
func (lstm *TreeLSTM) Close() error { return lstm.orZero().layers.close() }

// Start gives a builder for any number of trees in one graph.
func (lstm *TreeLSTM) Start(graph *Graph) TreeBuilder {
	lstm = lstm.orZero()
	return TreeBuilder{lstm, graph, !lstm.Frozen, make([]raw.Expr, lstm.weightCount)}
}

// A TreeBuilder adds the nodes of trees to a graph, children first.
type TreeBuilder struct {
	lstm    *TreeLSTM
	graph   *Graph
	learns  bool
	weights []raw.Expr
}

// A TreeState is the state of one node. Like an [Expr], it carries the first error on the way to it.
type TreeState struct{ state }

// Node gives the state of a node with input x.
func (b TreeBuilder) Node(x Expr, children ...TreeState) TreeState {
	call, lstm := call{name: "tree_lstm_step"}, b.lstm.orZero()
	graph, params, xC := b.graph.hold(&call), lstm.layers.params.holdFor(&call, "Tree-LSTM"), call.expr(x)
	for _, child := range children {
		if call.expr(child.output); len(child.parts) != lstm.partCount {
			call.refuse(ErrInvalidArgument, "a child is the zero TreeState, or comes from other layers")
		}
		if call.ok() {
			copy(extend(&call.room().exprs, lstm.partCount), child.parts)
		}
	}
	if call.ok() {
		call.check(raw.TreeLSTMLoad(graph, &lstm.described, listStart(params), listCount(params), b.learns,
			listCount(children), listStart(b.weights), listCount(b.weights)))
	}
	var next []raw.Expr
	if call.ok() {
		next = call.newState(lstm.partCount)
		below := call.room().exprs
		call.add(raw.TreeLSTMStep(graph, &lstm.described, listStart(b.weights), listCount(b.weights), nil, 0,
			listStart(below), listCount(below), xC, listStart(next), listCount(next)))
	}
	return TreeState{call.endState(next)}
}
