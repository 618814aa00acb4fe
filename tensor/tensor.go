// Package tensor has typed, strided arrays on a device, and their operations.
//
// Operations are queued inside a [Scope], which frees their results when it ends
// and keeps the first error, so that a computation reads as a formula:
//
//	err := tensor.Do(s, func(t *tensor.Scope) {
//		h := t.ReLU(t.Add(t.MatMul(x, w1), b1))
//		t.Into(out).Softmax(t.MatMul(h, w2), -1)
//	})
//	chances, err := tensor.Read[float32](ctx, s, out) // the only line that waits
//
// Shapes broadcast as in NumPy, and a negative axis counts from the last. Types are
// never promoted outside [Scope.Autocast]: the operands of an operation have one dtype,
// and [Ops.Cast] converts.
// F16 and BF16 are computed in F32. There is no autograd; the backward
// operations are there to be called.
package tensor

import (
	"fmt"
	"slices"

	"github.com/accel/accel"
	"github.com/accel/accel/driver"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/core/layout"
	"github.com/accel/accel/internal/ops"
	"github.com/accel/accel/kernel"
)

// MaxRank is the most dimensions that a tensor has.
const MaxRank = driver.MaxRank

// Tensor is an array in a buffer, a [Scalar], or the invalid result of a failed
// operation. Its shape and type never change, and any goroutine may use it.
type Tensor struct {
	buffer *accel.Buffer
	offset int // in elements
	dtype  dtype.DType
	owns   bool
	whole  bool // it is known to be all of its buffer, in order

	shape, strides []int

	special *special
}

// special is what a tensor has in place of a buffer.
type special struct {
	value   accel.Arg
	literal literal // the same value
	err     error
}

// withDims puts a tensor's shape and strides in its own allocation.
type withDims[Array [4]int | [8]int] struct {
	Tensor
	dims Array
}

// newTensor copies shape, and leaves the strides zero.
func newTensor(buffer *accel.Buffer, element dtype.DType, offset int, shape []int) *Tensor {
	var x *Tensor
	var dims []int
	rank := len(shape)
	switch {
	case rank <= 2:
		both := new(withDims[[4]int])
		x, dims = &both.Tensor, both.dims[:]
	case rank <= 4:
		both := new(withDims[[8]int])
		x, dims = &both.Tensor, both.dims[:]
	default:
		x, dims = new(Tensor), make([]int, 2*rank)
	}
	x.buffer, x.dtype, x.offset = buffer, element, offset
	x.shape, x.strides = dims[:rank:rank], dims[rank:2*rank]
	copy(x.shape, shape)
	return x
}

func newContiguous(buffer *accel.Buffer, element dtype.DType, offset int, shape []int) *Tensor {
	x := newTensor(buffer, element, offset, shape)
	layout.SetContiguous(x.strides, x.shape)
	return x
}

func invalidTensor(err error) *Tensor { return &Tensor{special: &special{err: err}} }

// Scalar returns a number to use as an operand of an elementwise operation, as in
// t.Mul(x, tensor.Scalar(0.5)). It takes the type of the other operands, which must
// hold it exactly unless they are floats. It has no device, and no memory to free.
func Scalar[T int | kernel.AnyNumber | bool](x T) *Tensor {
	element := dtype.I64 // the types that it has when there is no other operand
	switch any(x).(type) {
	case float32, float64:
		element = dtype.F32
	case bool:
		element = dtype.Bool
	}
	return new(scalar).set(element, accel.Value(x), literalOf(x))
}

// scalar is the two parts of a Scalar, in one allocation.
type scalar struct {
	tensor  Tensor
	special special
}

func (s *scalar) set(element dtype.DType, value accel.Arg, x literal) *Tensor {
	s.tensor.dtype, s.tensor.special = element, &s.special
	s.special.value, s.special.literal = value, x
	return &s.tensor
}

func (x *Tensor) isScalar() bool { return x.special != nil && x.special.err == nil }

// Err returns why x is invalid or nil, or else nil.
func (x *Tensor) Err() error {
	switch {
	case x == nil || x.buffer == nil && x.special == nil:
		return invalid("the tensor is nil")
	case x.special != nil:
		return x.special.err
	}
	return nil
}

// noTensor answers for a nil *Tensor, whose getters return zero values.
var noTensor Tensor

func (x *Tensor) orZero() *Tensor {
	if x == nil {
		return &noTensor
	}
	return x
}

// DType returns the type of the elements.
func (x *Tensor) DType() dtype.DType { return x.orZero().dtype }

// Rank returns the number of dimensions.
func (x *Tensor) Rank() int { return len(x.orZero().shape) }

// Shape returns a copy of the dimensions.
func (x *Tensor) Shape() []int { return slices.Clone(x.orZero().shape) }

// Strides returns a copy of the steps along each dimension, in elements.
func (x *Tensor) Strides() []int { return slices.Clone(x.orZero().strides) }

// Dim returns the size along an axis, or 0 if there is no such axis.
func (x *Tensor) Dim(axis int) int {
	if axis, err := resolveAxis(axis, x.Rank()); err == nil {
		return x.shape[axis]
	}
	return 0
}

// Len returns the number of elements, which is 0 for an invalid tensor.
func (x *Tensor) Len() int {
	if x.Err() != nil {
		return 0
	}
	return layout.Product(x.shape)
}

// IsContiguous reports whether the elements lie side by side in row-major order.
func (x *Tensor) IsContiguous() bool {
	return x.orZero().buffer != nil && layout.IsContiguous(x.shape, x.strides)
}

// Device returns the device that holds x, or nil if it is pinned or has no memory.
// So accel.WithDevice(ctx, x.Device()) is PyTorch's device_of.
func (x *Tensor) Device() *accel.Device {
	if x.IsPinned() {
		return nil
	}
	return x.orZero().buffer.Device()
}

// IsPinned reports whether x is in pinned host memory.
func (x *Tensor) IsPinned() bool { return x.orZero().buffer.IsPinned() }

// OnAccelerator reports whether x is on one of a's devices.
func (x *Tensor) OnAccelerator(a *accel.Accelerator) bool {
	return a != nil && x.Device().Accelerator() == a
}

// Buffer returns a view of the bytes from x's first element to its last.
func (x *Tensor) Buffer() (*accel.Buffer, error) {
	if err := x.checkStored(); err != nil {
		return nil, failure("Tensor.Buffer", x.Device(), err)
	}
	b, err := x.bytes()
	return b, failure("Tensor.Buffer", x.Device(), err)
}

func (x *Tensor) bytes() (*accel.Buffer, error) {
	width, extent := x.dtype.Size(), layout.Extent(x.shape, x.strides)
	if extent == 0 {
		return x.buffer.View(0, 0)
	}
	return x.buffer.View(x.offset*width, extent*width)
}

// checkStored refuses a tensor that has no memory.
func (x *Tensor) checkStored() error {
	if err := x.Err(); err != nil {
		return err
	}
	if x.isScalar() {
		return invalid("a Scalar can only be an operand of an elementwise operation")
	}
	return nil
}

// Arg returns x as the argument of a kernel. An element parameter follows x's strides. A slice parameter
// does not: it gets the memory from x's first element to its last, so give a view to [Scope.Contiguous] first.
func (x *Tensor) Arg() accel.Arg {
	if x = x.orZero(); x.special != nil {
		return x.special.value
	}
	return accel.Strided(x.buffer, x.dtype, x.offset, x.shape, x.strides)
}

// array returns x as a planner takes it. Nil gives an absent one.
func (x *Tensor) array() ops.Array {
	x = x.orZero()
	return ops.Array{Buffer: x.buffer, DType: x.dtype, Offset: x.offset, Shape: x.shape, Strides: x.strides}
}

// As returns x as the argument of a generated launch function. The launch fails unless x's elements
// are T, or are 16-bit floats that an elementwise kernel takes as float32.
// As with [Tensor.Arg], a slice parameter gets x's memory as it lies, whatever x's strides.
func As[T dtype.AnyElement](x *Tensor) accel.Typed[T] { return accel.Typed[T]{Arg: x.Arg()} }

// Free gives the memory back without waiting; x and its views then fail with
// [accel.ErrFreed]. Freeing again, or freeing nil or a view, does nothing, except that
// a view which a scope was told to keep owns its memory.
func (x *Tensor) Free() {
	if x != nil && x.owns {
		x.buffer.Free()
	}
}

// String describes x without reading it, as in "f32[2 3] on cpu:0".
func (x *Tensor) String() string {
	switch {
	case x.Err() != nil:
		return "invalid tensor"
	case x.isScalar():
		return "scalar"
	case x.IsPinned():
		return x.describe() + " pinned"
	}
	return fmt.Sprintf("%s on %s", x.describe(), x.Device())
}

func (x *Tensor) describe() string { return x.dtype.String() + layout.Format(x.shape) }
