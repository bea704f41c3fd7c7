package dynet

import (
	"math"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"dynet-rs/dynet/raw"
)

// A call is one trip into the library. It holds the handles and checks the arguments, remembering the first failure.
// The C function runs only if the call is then ok, and end or endNode lets the handles go.
type call struct {
	name    string
	err     error
	held    [4]*guard
	holding int
	graph   *Graph
	node    raw.Expr
	scratch *scratch
}

func (c *call) ok() bool { return c.err == nil }

func (c *call) fail(err error) {
	if c.err == nil {
		c.err = err
	}
}

func (c *call) refuse(kind ErrorKind, cause string) {
	c.fail(&Error{kind, c.name + ": " + cause})
}

func (c *call) check(status *raw.Error) {
	if status != nil {
		c.fail(takeError(status))
	}
}

// add takes the result of a function that adds a node.
func (c *call) add(node raw.Expr) {
	c.node = node
	if node&raw.DY_EXPR_REFUSED != 0 {
		c.explain()
	}
}

func (c *call) explain() { c.check(raw.ExprError(c.graph.handle.object, c.node)) }

func (c *call) end() error {
	for _, guard := range c.held[:c.holding] {
		guard.leave()
	}
	if c.scratch != nil {
		c.graph.spare.Store(c.scratch)
	}
	runtime.KeepAlive(c.graph)
	return c.err
}

func (c *call) endNode() Expr {
	if err := c.end(); err != nil {
		return failed(err)
	}
	return Expr{c.graph, c.node}
}

func (c *call) graphOf(xs []Expr) *Graph {
	if len(xs) == 0 {
		c.refuse(ErrInvalidArgument, "the list of expressions is empty")
		return nil
	}
	return xs[0].graph
}

// expr passes on a failure. The library itself refuses an expression that is stale or from another graph.
func (c *call) expr(x Expr) raw.Expr {
	if x.graph != c.graph && x.graph != nil {
		c.fail(x.graph.failure)
	}
	return x.id
}

// shortList is the length up to which a list is converted on the stack.
const shortList = 4

// A scratch is a graph's room for longer lists. One call has it at a time.
type scratch struct {
	exprs   []raw.Expr
	indices []uint32
	// What is left of the block that recurrent states are cut from.
	states []raw.Expr
}

// room gives the scratch of the call's graph, with no lists in it at first.
func (c *call) room() *scratch {
	if c.scratch == nil {
		if c.scratch = c.graph.spare.Swap(nil); c.scratch == nil {
			c.scratch = new(scratch)
		}
		c.scratch.exprs, c.scratch.indices = c.scratch.exprs[:0], c.scratch.indices[:0]
	}
	return c.scratch
}

// extend gives count more elements at the end of a list.
func extend[T any](list *[]T, count int) []T {
	start := len(*list)
	*list = slices.Grow(*list, count)[:start+count]
	return (*list)[start:]
}

// exprs gives a list that lasts until the call ends.
func (c *call) exprs(short *[shortList]raw.Expr, xs []Expr) (list []raw.Expr) {
	if len(xs) <= shortList {
		list = short[:len(xs)]
	} else if c.ok() {
		list = extend(&c.room().exprs, len(xs))
	}
	for i := range list {
		list[i] = c.expr(xs[i])
	}
	return list
}

// indices is the same for integers. An empty list is not nil, which C would take for deferred indices.
func (c *call) indices(short *[shortList]uint32, name string, values []int) (list []uint32) {
	if len(values) <= shortList {
		list = short[:len(values)]
	} else if c.ok() {
		list = extend(&c.room().indices, len(values))
	}
	for i := range list {
		list[i] = c.uint32(name, values[i])
	}
	return list
}

func (c *call) uint32(name string, value int) uint32 {
	if uint64(value) > math.MaxUint32 {
		c.outOfRange(name, value)
	}
	return uint32(value)
}

func (c *call) size(name string, value int) uint {
	if value < 0 {
		c.outOfRange(name, value)
	}
	return uint(value)
}

func (c *call) outOfRange(name string, value int) {
	c.refuse(ErrInvalidArgument, strconv.Itoa(value)+" is out of range for "+name)
}

func (c *call) text(value string) *byte {
	if strings.IndexByte(value, 0) >= 0 {
		c.refuse(ErrInvalidArgument, strconv.Quote(value)+" holds a NUL")
	}
	return listStart(append([]byte(value), 0))
}

func listStart[T any](list []T) *T { return unsafe.SliceData(list) }

func listCount[T any](list []T) uint { return uint(len(list)) }

// bytes gives a copy of the bytes that `make` has the library write.
func (c *call) bytes(make func(to **raw.Bytes) *raw.Error) ([]byte, error) {
	var made *raw.Bytes
	if c.ok() {
		c.check(make(&made))
	}
	if err := c.end(); err != nil {
		return nil, err
	}
	defer raw.BytesFree(made)
	return append([]byte{}, unsafe.Slice(raw.BytesData(made), raw.BytesSize(made))...), nil
}

// create ends a call by owning the object that `make` has the library write.
func create[T any](c *call, free func(*T), make func(to **T) *raw.Error) (*handle[*T], error) {
	var made *T
	if c.ok() {
		c.check(make(&made))
	}
	if err := c.end(); err != nil {
		return nil, err
	}
	return newHandle(made, free), nil
}
