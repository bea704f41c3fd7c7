package dynet

import "dynet-rs/dynet/raw"

// Raw runs a function on the C handle, for what only package raw offers. The handle may not be kept or freed.
func (model *Model) Raw(use func(*raw.Model) *raw.Error) error { return useRaw(model.hold, use) }

// Raw is as [Model.Raw].
func (param *Param) Raw(use func(*raw.Param) *raw.Error) error { return useRaw(param.hold, use) }

// Raw is as [Model.Raw].
func (trainer *Trainer) Raw(use func(*raw.Trainer) *raw.Error) error {
	return useRaw(trainer.hold, use)
}

// Raw is as [Model.Raw].
func (graph *Graph) Raw(use func(*raw.Graph) *raw.Error) error { return useRaw(graph.hold, use) }

// Raw gives the C expression. That of a failed expression is null.
func (x Expr) Raw() raw.Expr { return x.id }

// FromRaw wraps a C expression of this graph.
func (graph *Graph) FromRaw(id raw.Expr) Expr { return Expr{graph, id} }

func useRaw[T any](hold func(*call) T, use func(T) *raw.Error) error {
	call := call{name: "raw"}
	defer call.end()
	if object := hold(&call); call.ok() {
		call.check(use(object))
	}
	return call.err
}
