package dynet

import (
	"unsafe"

	"dynet-rs/dynet/raw"
)

// A Model is a collection of parameters, or a sub-collection of one. Any number of goroutines may use it at once:
// their backward passes add up, and an update waits for the evaluations under way.
type Model handle[*raw.Model]

// NewModel makes an empty model.
func NewModel() (*Model, error) {
	made, err := create(&call{}, raw.ModelFree, raw.ModelNew)
	return (*Model)(made), err
}

// Close frees the handle. Graphs, trainers, sub-collections and parameters keep what they need.
func (model *Model) Close() error { return (*handle[*raw.Model])(model).shut() }

func (model *Model) hold(call *call) *raw.Model {
	return (*handle[*raw.Model])(model).holdFor(call, "model")
}

// Name is "/" for a whole model, such as "/encoder/" for a sub-collection, and empty once closed.
func (model *Model) Name() string {
	var call call
	defer call.end()
	return goString(raw.ModelName(model.hold(&call)))
}

// AddSubcollection adds a collection whose parameters belong to this model too. A name may not hold "/" or "_".
// One that is empty or repeated gets a number.
func (model *Model) AddSubcollection(name string) (*Model, error) {
	call := call{name: "add_subcollection"}
	modelC, nameC := model.hold(&call), call.text(name)
	made, err := create(&call, raw.ModelFree, func(to **raw.Model) *raw.Error {
		return raw.ModelAddSubcollection(modelC, nameC, to)
	})
	return (*Model)(made), err
}

// AddParam adds a parameter, named as a sub-collection is.
func (model *Model) AddParam(name string, shape Shape, init Init) (*Param, error) {
	call := call{name: "add_parameter"}
	modelC, nameC, shapeC := model.hold(&call), call.text(name), call.shape(shape)
	return createParam(&call, func(to **raw.Param) *raw.Error {
		return init.pass(func(init *raw.Init) *raw.Error { return raw.ModelAddParameter(modelC, nameC, &shapeC, init, to) })
	})
}

// AddLookupTable adds a table of this many rows, each a tensor of this shape, for [Graph.Lookup].
func (model *Model) AddLookupTable(name string, rows int, shape Shape, init Init) (*Param, error) {
	call := call{name: "add_lookup_table"}
	modelC, nameC, rowsC, shapeC := model.hold(&call), call.text(name), call.size("rows", rows), call.shape(shape)
	return createParam(&call, func(to **raw.Param) *raw.Error {
		return init.pass(func(init *raw.Init) *raw.Error {
			return raw.ModelAddLookupTable(modelC, nameC, rowsC, &shapeC, init, to)
		})
	})
}

// Params gives a new handle to each parameter and table, those of sub-collections included, in order of creation.
func (model *Model) Params() ([]*Param, error) {
	count, err := model.ParamCount()
	if err != nil {
		return nil, err
	}
	params := make([]*Param, count)
	for position := range params {
		call := call{name: "param_at"}
		modelC := model.hold(&call)
		at := func(to **raw.Param) *raw.Error { return raw.ModelParamAt(modelC, uint(position), to) }
		if params[position], err = createParam(&call, at); err != nil {
			return nil, err
		}
	}
	return params, nil
}

// Save writes all the parameters, for [Model.Populate]. The old file is replaced atomically, and stays on a failure.
func (model *Model) Save(path string, format Format) error {
	call := call{name: "save"}
	if modelC, pathC := model.hold(&call), call.text(path); call.ok() {
		call.check(raw.ModelSave(modelC, pathC, int32(format)))
	}
	return call.end()
}

// Bytes gives what [Model.Save] would write.
func (model *Model) Bytes(format Format) ([]byte, error) {
	call := call{name: "to_bytes"}
	modelC := model.hold(&call)
	return call.bytes(func(to **raw.Bytes) *raw.Error { return raw.ModelToBytes(modelC, int32(format), to) })
}

// PopulateFromBytes is [Model.Populate] from a file's bytes, such as those that go:embed gives.
func (model *Model) PopulateFromBytes(data []byte) error {
	call := call{name: "populate"}
	if modelC := model.hold(&call); call.ok() {
		call.check(raw.ModelPopulateFromBytes(modelC, unsafe.Pointer(listStart(data)), listCount(data)))
	}
	return call.end()
}

// PopulateFromKey is [Model.Populate] from the entries under a key, such as "/encoder", in a file that holds more.
func (model *Model) PopulateFromKey(path, key string) error {
	call := call{name: "populate"}
	modelC, pathC, keyC := model.hold(&call), call.text(path), call.text(key)
	var loader *raw.Loader
	if call.ok() {
		call.check(raw.LoaderOpen(pathC, &loader))
	}
	defer raw.LoaderFree(loader)
	if call.ok() {
		call.check(raw.LoaderPopulateModel(loader, modelC, keyC))
	}
	return call.end()
}
