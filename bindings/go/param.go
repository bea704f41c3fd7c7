package dynet

import "dynet-rs/dynet/raw"

// A Param is a parameter or a lookup table. Any number of goroutines may use it at once.
type Param handle[*raw.Param]

func createParam(call *call, make func(to **raw.Param) *raw.Error) (*Param, error) {
	made, err := create(call, raw.ParamFree, make)
	return (*Param)(made), err
}

// Close frees the handle. The model and graphs keep the parameter itself.
func (param *Param) Close() error { return (*handle[*raw.Param])(param).shut() }

func (param *Param) hold(call *call) *raw.Param {
	return (*handle[*raw.Param])(param).holdFor(call, "parameter")
}

// Name gives the full name, such as "/encoder/weight". It is empty once the handle is closed.
func (param *Param) Name() string {
	var call call
	defer call.end()
	return goString(raw.ParamName(param.hold(&call)))
}

// Shape gives the shape of all the values. A table's last axis counts its rows.
func (param *Param) Shape() (Shape, error) {
	call := call{name: "shape"}
	shape := paramShape(&call, param.hold(&call))
	return shape, call.end()
}

func paramShape(call *call, param *raw.Param) Shape {
	return call.readShape(func(to *raw.Shape) *raw.Error { return raw.ParamShape(param, to) })
}

// Values gives a copy of all the values.
func (param *Param) Values() ([]float32, error) { return param.read("values", raw.ParamGetValues) }

// Gradient gives a copy of the gradient gathered since the last update.
func (param *Param) Gradient() ([]float32, error) {
	return param.read("gradient", raw.ParamGetGradient)
}

func (param *Param) read(name string, read func(*raw.Param, uint, *float32, uint) *raw.Error) ([]float32, error) {
	call := call{name: name}
	paramC := param.hold(&call)
	values := make([]float32, paramShape(&call, paramC).Size())
	if call.ok() {
		call.check(read(paramC, 0, listStart(values), listCount(values)))
	}
	if err := call.end(); err != nil {
		return nil, err
	}
	return values, nil
}

// Initialize starts the values again. A failure changes nothing.
func (param *Param) Initialize(init Init) error {
	call := call{name: "initialize"}
	if paramC := param.hold(&call); call.ok() {
		call.check(init.pass(func(init *raw.Init) *raw.Error { return raw.ParamInitialize(paramC, init) }))
	}
	return call.end()
}
