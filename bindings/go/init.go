package dynet

import (
	"runtime"

	"dynet-rs/dynet/raw"
)

// An Init says how a parameter starts. The zero Init is Glorot(1).
type Init struct {
	isSet  bool
	kind   int32
	a, b   float32
	values []float32
}

// Glorot is Glorot's uniform range times a gain.
func Glorot(gain float32) Init { return Init{true, raw.DY_INIT_GLOROT, gain, 0, nil} }

// Uniform spreads the values evenly from low to high.
func Uniform(low, high float32) Init { return Init{true, raw.DY_INIT_UNIFORM, low, high, nil} }

// Normal draws them from a normal distribution.
func Normal(mean, deviation float32) Init {
	return Init{true, raw.DY_INIT_NORMAL, mean, deviation, nil}
}

// Constant gives them all one value.
func Constant(value float32) Init { return Init{true, raw.DY_INIT_CONSTANT, value, 0, nil} }

// Values gives each of them, column-major.
func Values(values ...float32) Init { return Init{true, raw.DY_INIT_VALUES, 0, 0, values} }

// Identity is the identity matrix.
func Identity() Init { return Init{true, raw.DY_INIT_IDENTITY, 0, 0, nil} }

// Orthogonal is a random matrix with orthonormal columns, or rows if it is wide, times a gain.
func Orthogonal(gain float32) Init { return Init{true, raw.DY_INIT_ORTHOGONAL, gain, 0, nil} }

// pass runs a C function that takes the Init.
func (init Init) pass(to func(*raw.Init) *raw.Error) *raw.Error {
	if !init.isSet {
		return to(nil)
	}
	described := raw.Init{Kind: init.kind, A: init.a, B: init.b, Count: listCount(init.values)}
	if len(init.values) > 0 {
		var pinner runtime.Pinner
		defer pinner.Unpin()
		pinner.Pin(&init.values[0])
		described.Values = &init.values[0]
	}
	return to(&described)
}
