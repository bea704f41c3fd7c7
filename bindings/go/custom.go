package dynet

/*
#include <stdint.h>
#include <stdlib.h>

// What the library keeps for a custom node. It lies in C's memory, which may not point to Go's.
typedef struct {
	uintptr_t op;
	char *message;
} dynet_go_node;

extern char *dynet_go_forward(dynet_go_node *, void *, void *, size_t, float *);
extern char *dynet_go_backward(dynet_go_node *, void *, void *, size_t, void *, float *, size_t, float *);
extern void dynet_go_destroy(dynet_go_node *);
*/
import "C"

import (
	"fmt"
	"runtime/cgo"
	"slices"
	"unsafe"

	"dynet-rs/dynet/raw"
)

// A Tensor is a copy of a value that a [CustomOp] reads.
type Tensor struct {
	Shape  Shape
	Values []float32
}

// A CustomOp is an operation written in Go. Its methods run on the goroutine that evaluates the graph, and may not use
// that graph. An error or a panic in them ends the evaluation with [ErrCallback].
type CustomOp interface {
	// Forward writes the result, which holds zeros at first.
	Forward(args []Tensor, result []float32) error
	// Backward adds to `to` the gradient of args[arg], given that of the result.
	Backward(args []Tensor, result Tensor, gradient []float32, arg int, to []float32) error
}

type customNode struct {
	op   CustomOp
	size int
}

// Custom adds a node of this shape that op computes from args. The name is what errors call it. The graph keeps op
// until the node is dropped, so a graph that op refers to must be closed by hand.
func (graph *Graph) Custom(name string, op CustomOp, shape Shape, args ...Expr) Expr {
	call := call{name: "custom"}
	graphC, argsC, shapeC := graph.hold(&call), call.exprs(new([shortList]raw.Expr), args), call.shape(shape)
	if call.text(name); op == nil {
		call.refuse(ErrInvalidArgument, "the operation is nil")
	}
	if call.ok() {
		graph.hasCustomNodes.Store(true)
		nameC, data := C.CString(name), (*C.dynet_go_node)(C.malloc(C.sizeof_dynet_go_node))
		defer C.free(unsafe.Pointer(nameC))
		clear(unsafe.Slice((*byte)(unsafe.Pointer(data)), C.sizeof_dynet_go_node))
		data.op = C.uintptr_t(cgo.NewHandle(customNode{op, shape.Size()}))
		node := raw.CustomNode{
			Name:     (*byte)(unsafe.Pointer(nameC)),
			Data:     unsafe.Pointer(data),
			Forward:  C.dynet_go_forward,
			Backward: C.dynet_go_backward,
			Destroy:  C.dynet_go_destroy,
		}
		call.add(raw.Custom(graphC, &node, listStart(argsC), listCount(argsC), &shapeC))
	}
	return call.endNode()
}

func floats(start *C.float, count int) []float32 { return unsafe.Slice((*float32)(start), count) }

// tensors copies the library's tensors, so that an operation that keeps them comes to no harm.
func tensors(start unsafe.Pointer, count C.size_t) []Tensor {
	copies := make([]Tensor, count)
	for i, from := range unsafe.Slice((*raw.Tensor)(start), count) {
		shape := toShape(from.Shape)
		copies[i] = Tensor{shape, slices.Clone(unsafe.Slice(from.Values, shape.Size()))}
	}
	return copies
}

// runPass lets a pass change a copy of its output, and turns a failure into a message that the node owns.
func runPass(data *C.dynet_go_node, output []float32, pass func(output []float32) error) (message *C.char) {
	report := func(failure any) {
		C.free(unsafe.Pointer(data.message))
		data.message = C.CString(fmt.Sprint(failure))
		message = data.message
	}
	defer func() {
		if failure := recover(); failure != nil {
			report(failure)
		}
	}()
	changed := slices.Clone(output)
	if err := pass(changed); err != nil {
		report(err)
	}
	copy(output, changed)
	return message
}

//export dynet_go_forward
func dynet_go_forward(data *C.dynet_go_node, _, args unsafe.Pointer, count C.size_t, result *C.float) *C.char {
	node := cgo.Handle(data.op).Value().(customNode)
	return runPass(data, floats(result, node.size), func(result []float32) error {
		return node.op.Forward(tensors(args, count), result)
	})
}

//export dynet_go_backward
func dynet_go_backward(data *C.dynet_go_node, _, args unsafe.Pointer, count C.size_t, result unsafe.Pointer,
	gradient *C.float, arg C.size_t, to *C.float) *C.char {
	node, inputs := cgo.Handle(data.op).Value().(customNode), tensors(args, count)
	return runPass(data, floats(to, len(inputs[arg].Values)), func(to []float32) error {
		return node.op.Backward(inputs, tensors(result, 1)[0], slices.Clone(floats(gradient, node.size)), int(arg), to)
	})
}

//export dynet_go_destroy
func dynet_go_destroy(data *C.dynet_go_node) {
	cgo.Handle(data.op).Delete()
	C.free(unsafe.Pointer(data.message))
	C.free(unsafe.Pointer(data))
}
