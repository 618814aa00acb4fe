package kernels

import (
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/kernel"
)

// Arange returns start + i*step.
//
//accel:elementwise uniform=start,step
func Arange[T kernel.Number](i kernel.Index, start, step T) T { return start + T(i)*step }

// Gather picks along the middle axis of x, seen as [outer, size, inner], into a
// result seen as [outer, picks, inner].
//
//accel:elementwise uniform=size,picks,inner
func Gather[T dtype.Element](i kernel.Index, index int64, x []T, size, picks, inner int) T {
	outer, within := int(i)/(picks*inner), int(i)%inner
	return x[(outer*size+kernel.Bound(int(index), size))*inner+within]
}

// IndexSelect is [Gather] with one index for each whole slice of the result.
//
//accel:elementwise uniform=size,inner
func IndexSelect[T dtype.Element](i kernel.Index, index []int64, x []T, size, inner int) T {
	return Gather(i, index[int(i)/inner%len(index)], x, size, len(index), inner)
}
