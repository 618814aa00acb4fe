package jit

import (
	"github.com/accel/accel/internal/compiler/lower"
	"github.com/accel/accel/internal/compiler/ssa"
	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/internal/host/simd"
	"github.com/accel/accel/kernel"
)

// manyVariants is how many a kernel has before it gets no more for particular small numbers.
const manyVariants = 64

// shortRow is the longest that a piece is made of whole rows for, which saves a division for each.
const shortRow = 256

// layoutOf returns what the code for a call may assume.
func (k *Kernel) layoutOf(c *exec.Call) (layout lower.Layout) {
	params, decisive := k.source.Params(), k.traits().decisive
	layout.Count = sizeOf(c.Count)
	for i := range c.Args {
		arg, operand := &c.Args[i], &layout.Operands[i]
		magnitude := sizeOf
		if decisive&(1<<i) != 0 {
			magnitude = magnitudeOf
		}
		switch {
		case params[i].Role == kernel.Slice:
			operand.Size = magnitude(arg.Len)
			if k.target.Reassociates { // such a kernel goes along its arrays
				operand.Traffic = sliceTraffic(arg, params[i])
			}
		case arg.Data == nil:
			operand.Form = lower.Value
			if params[i].Role == kernel.Uniform && !arg.DType.IsFloat() {
				operand.Size = magnitude(int(arg.Bits))
			}
		case arg.Strides != nil:
			layout.Rank, layout.Row = uint8(len(c.Shape)), magnitudeOf(c.Shape[len(c.Shape)-1])
			layout.ByRows = len(c.Shape) > 1 && c.Shape[len(c.Shape)-1] <= shortRow
			operand.Form, operand.Size = formOf(arg.Strides), sizeOf(arg.Len)
		}
		if params[i].Role == kernel.Element && arg.Len*arg.DType.Size() >= LargeSize {
			operand.Traffic = trafficOf(c, i, params[i])
		}
		if arg.DType != params[i].DType {
			operand.Storage = arg.DType
		}
	}
	return layout
}

// LargeSize is the bytes in an array that would not stay in the cache. Only tests change it.
var LargeSize = simd.StreamingSize

func sliceTraffic(arg *exec.Arg, p kernel.Param) ssa.Traffic {
	switch size := arg.Len * arg.DType.Size(); {
	case size >= LargeSize && !p.Read:
		return ssa.Overwritten
	case size >= LargeSize/3:
		return ssa.Swept
	}
	return ssa.Cached
}

// trafficOf takes an element argument that is so large.
func trafficOf(c *exec.Call, i int, p kernel.Param) ssa.Traffic {
	const line = 64
	out := &c.Args[i]
	switch {
	case out.Strides != nil:
		return ssa.Cached
	case p.Read || uintptr(out.Data)%line != 0 || len(c.Shape) > 1 && c.Shape[len(c.Shape)-1]%line != 0:
		return ssa.Swept
	}
	for j := range c.Args {
		if j != i && c.Args[j].Data == out.Data { // its lines are in the cache by the time they are written
			return ssa.Swept
		}
	}
	return ssa.Overwritten
}

func magnitudeOf(n int) lower.Magnitude { return lower.MagnitudeOf(int64(n)) }

// sizeOf tells only whether a number is small, since each further difference is another variant.
func sizeOf(n int) lower.Magnitude { return min(magnitudeOf(n), lower.Small) }

// inexact returns a layout that serves any small numbers where the given one names them.
func inexact(layout lower.Layout) lower.Layout {
	layout.Row = layout.Row.Inexact()
	for i := range layout.Operands {
		layout.Operands[i].Size = layout.Operands[i].Size.Inexact()
	}
	return layout
}

func formOf(strides []int) lower.Form {
	switch strides[len(strides)-1] {
	case 0:
		return lower.RepeatedRow
	case 1:
		return lower.Rows
	}
	return lower.Strided
}
