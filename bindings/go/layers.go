package dynet

import "dynet-rs/dynet/raw"

// stateBlock is how many parts of recurrent states are allocated together.
const stateBlock = 512

// layers is what RNNs and Tree-LSTMs share: the parameters, and the sub-collection that holds them.
type layers struct {
	params *handle[[]*raw.Param]
	model  *Model
}

func (c *call) layerCount(count int) uint32 {
	if count < 1 || count > raw.DY_MAX_LAYERS {
		c.outOfRange("layers", count)
	}
	return uint32(count)
}

// createLayers ends a call by owning what `add` has the library write.
func createLayers(c *call, count uint, add func(**raw.Model, **raw.Param, uint) *raw.Error) (layers, error) {
	var params []*raw.Param
	model, err := create(c, raw.ModelFree, func(to **raw.Model) *raw.Error {
		params = make([]*raw.Param, count)
		return add(to, listStart(params), count)
	})
	if err != nil {
		return layers{}, err
	}
	return layers{newHandle(params, freeParams), (*Model)(model)}, nil
}

func freeParams(params []*raw.Param) {
	for _, param := range params {
		raw.ParamFree(param)
	}
}

func (l layers) close() error {
	l.params.shut()
	return l.model.Close()
}

// newState gives room for a state's parts. It is never reused, so a state stays as it is for as long as it is kept.
func (c *call) newState(count int) []raw.Expr {
	room := c.room()
	if len(room.states) < count {
		room.states = make([]raw.Expr, max(count, stateBlock))
	}
	state := room.states[:count:count]
	room.states = room.states[count:]
	return state
}

// A state is the top layer's output, or an error, and the expressions that the next step needs.
type state struct {
	output Expr
	parts  []raw.Expr
}

// Output gives the top layer's output. It carries the error of any step before it.
func (s state) Output() Expr { return s.output }

// Parts gives each layer's cell if it has one, then each layer's output. It is empty if the state is zero or failed.
func (s state) Parts() []Expr {
	parts := make([]Expr, len(s.parts))
	for i, id := range s.parts {
		parts[i] = Expr{s.output.graph, id}
	}
	return parts
}

func (c *call) endState(parts []raw.Expr) state {
	if !c.ok() {
		parts = nil
	}
	return state{c.endNode(), parts}
}
