package ops

import (
	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/core/layout"
)

// Array is an operand or a result. Unless its descriptor says otherwise it is contiguous, and has the type of the
// descriptor's result. The zero value stands for an optional operand that is absent.
type Array struct {
	Buffer         *accel.Buffer
	DType          dtype.DType
	Offset         int // in elements
	Shape, Strides []int
}

var (
	noElements = []int{0}
	unitStride = []int{1}
)

// count returns the number of elements.
func (a *Array) count() int { return layout.Product(a.Shape) }

func (a *Array) arg() accel.Arg {
	return accel.Strided(a.Buffer, a.DType, a.Offset, a.Shape, a.Strides)
}

// span returns every element from a's first to its last, gaps included, for a kernel that writes them by strides of its own.
func (a *Array) span() accel.Arg {
	if a.count() == 0 {
		return a.arg()
	}
	return accel.Strided(a.Buffer, a.DType, a.Offset, []int{layout.Extent(a.Shape, a.Strides)}, unitStride)
}

// argOrEmpty returns the empty slice by which a kernel is told that an operand is absent. Any buffer of the device
// will do for one, so it borrows that of another array.
func (a *Array) argOrEmpty(other *Array) accel.Arg {
	if a.Buffer == nil {
		return other.empty(other.DType)
	}
	return a.arg()
}

// empty returns a slice of any type that has none of a's elements.
func (a *Array) empty(element dtype.DType) accel.Arg {
	return accel.Strided(a.Buffer, element, 0, noElements, noElements)
}

// pair returns a as the two arguments of a kernel that takes it either as stored or as the type that this is computed in.
func (a *Array) pair(stored dtype.DType) (narrow, wide accel.Arg) {
	if a.DType == stored {
		return a.arg(), a.empty(stored.Wide())
	}
	return a.empty(stored), a.arg()
}

// view returns other elements of a's buffer, which start so many after a's.
func (a *Array) view(origin int, shape, strides []int) Array {
	return Array{Buffer: a.Buffer, DType: a.DType, Offset: a.Offset + origin, Shape: shape, Strides: strides}
}

// first returns so many elements of a contiguous array.
func (a *Array) first(count int) Array { return a.view(0, []int{count}, unitStride) }

// reshaped returns all the elements of a contiguous array in another shape.
func (a *Array) reshaped(shape ...int) Array {
	strides := make([]int, len(shape))
	layout.SetContiguous(strides, shape)
	return a.view(0, shape, strides)
}

// Axis sees a contiguous array as [Outer, Size, Inner], for an operation along the middle dimension.
type Axis struct{ Outer, Size, Inner int }

// AxisOf returns dimension d of a shape.
func AxisOf(shape []int, d int) Axis {
	return Axis{Outer: layout.Product(shape[:d]), Size: shape[d], Inner: layout.Product(shape[d+1:])}
}

// Stack is an array seen as [batches, heads, rows, columns]. Its rows are contiguous, and its other strides are in
// elements.
type Stack struct {
	Array
	Batch, Head, Row int
}

// maskArgs returns a mask as kernels take it: as keep if it is Bool, and as bias if it is of the type that x is
// computed in. What it is not, or both if it is absent, is empty.
func maskArgs(mask *Stack, x *Array) (keep, bias accel.Arg) {
	switch {
	case mask.Buffer == nil:
		return x.empty(dtype.Bool), x.empty(x.DType.Wide())
	case mask.DType == dtype.Bool:
		return mask.arg(), x.empty(x.DType.Wide())
	}
	return x.empty(dtype.Bool), mask.arg()
}
