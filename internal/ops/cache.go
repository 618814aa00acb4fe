package ops

import (
	"github.com/accel/accel"
	"github.com/accel/accel/internal/ops/kernels"
)

// Rotary turns pairs of elements in the rows of X, whose length is even.
type Rotary struct {
	Out, X      Array
	Positions   Array // I64, each of which serves as many neighbouring rows
	Frequencies Array // for the first pairs, in the type that X is computed in
	Interleaved bool
}

// Rotary queues one.
func (p Planner) Rotary(d Rotary) error {
	args := kernels.RotaryArgs[accel.Arg]{
		Out: d.Out.arg(), X: d.X.arg(), Positions: d.Positions.arg(), Frequencies: d.Frequencies.arg(),
		Depth: d.X.Shape[len(d.X.Shape)-1], Interleaved: d.Interleaved,
	}
	list := args.List(value)
	return p.launch(kernels.RotaryKernel.For(d.X.DType), d.X.count()/2, list[:])
}

// WriteCache stores rows in a cache.
type WriteCache struct {
	Cache     Array // [batches, heads, capacity, width], with any strides but the last
	X         Array // [batches, heads, rows, width], with any strides, and computed in the type that Cache is
	Positions Array // [batches, rows] of I64; one that is out of range is a fault
}

// WriteCache queues one.
func (p Planner) WriteCache(d WriteCache) error {
	shape, strides := d.X.Shape, d.Cache.Strides
	args := kernels.WriteCacheArgs[accel.Arg]{
		Cache: d.Cache.span(), Value: d.X.arg(), Positions: d.Positions.arg(),
		Heads: shape[1], Rows: shape[2], Width: shape[3], Capacity: d.Cache.Shape[2],
		BatchStride: strides[0], HeadStride: strides[1], RowStride: strides[2],
	}
	list := args.List(value)
	return p.Stream.Launch(kernels.WriteCacheKernel.For(d.Cache.DType), shape, list[:]...)
}
