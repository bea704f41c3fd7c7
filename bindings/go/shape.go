package dynet

import (
	"strconv"
	"strings"

	"dynet-rs/dynet/raw"
)

// A Shape is the size of each axis of a tensor, and the size of its batch. Shapes can be compared with ==.
type Shape struct {
	dims        [raw.DY_MAX_RANK]int
	rank, batch int
}

// Dims makes an unbatched shape: Dims(3, 4) is 3 rows by 4 columns. The call that uses it checks it.
func Dims(sizes ...int) Shape {
	shape := Shape{rank: len(sizes), batch: 1}
	copy(shape.dims[:], sizes)
	return shape
}

// WithBatch gives the same shape with this many batch elements.
func (s Shape) WithBatch(batch int) Shape {
	s.batch = batch
	return s
}

// Dims gives the size of each axis.
func (s Shape) Dims() []int { return s.dims[:min(s.rank, len(s.dims))] }

// Batch gives the number of batch elements.
func (s Shape) Batch() int { return s.batch }

// Size gives the number of values in all the batch elements.
func (s Shape) Size() int {
	size := s.batch
	for _, dim := range s.Dims() {
		size *= dim
	}
	return size
}

// String spells the shape as the library's errors do: {3,4X8} is a batch of eight matrices.
func (s Shape) String() string {
	var dims []string
	for _, dim := range s.Dims() {
		dims = append(dims, strconv.Itoa(dim))
	}
	text := strings.Join(dims, ",")
	if s.batch != 1 {
		text += "X" + strconv.Itoa(s.batch)
	}
	return "{" + text + "}"
}

func (c *call) shape(s Shape) raw.Shape {
	shape := raw.Shape{Rank: c.uint32("the rank", s.rank), Batch: c.uint32("the batch size", s.batch)}
	for axis, dim := range s.dims {
		shape.Dims[axis] = c.uint32("the size of an axis", dim)
	}
	return shape
}

// readShape gives the shape that `read` has the library write.
func (c *call) readShape(read func(to *raw.Shape) *raw.Error) Shape {
	var from raw.Shape
	if c.ok() {
		c.check(read(&from))
	}
	return toShape(from)
}

func toShape(from raw.Shape) Shape {
	shape := Shape{rank: int(from.Rank), batch: int(from.Batch)}
	for axis := range shape.rank {
		shape.dims[axis] = int(from.Dims[axis])
	}
	return shape
}
