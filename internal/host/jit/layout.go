package jit

import (
	"github.com/accel/accel/internal/compiler/lower"
	"github.com/accel/accel/internal/compiler/ssa"
	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/kernel"
)

// manyVariants is how many a kernel has before it gets no more for particular small numbers.
const manyVariants = 64

// layoutOf returns what the code for a call may assume.
func (k *Kernel) layoutOf(c *exec.Call) (layout lower.Layout) {
	params, decisive := k.source.Params(), k.decisive()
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
		case arg.Data == nil:
			operand.Form = lower.Value
			if params[i].Role == kernel.Uniform && !arg.DType.IsFloat() {
				operand.Size = magnitude(int(arg.Bits))
			}
		case arg.Strides != nil:
			layout.Rank, layout.Row = uint8(len(c.Shape)), magnitudeOf(c.Shape[len(c.Shape)-1])
			operand.Form, operand.Size = formOf(arg.Strides), sizeOf(arg.Len)
		}
		if arg.DType != params[i].DType {
			operand.Storage = arg.DType
		}
	}
	return layout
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

// argSet has a bit for each argument.
type argSet uint32

// decisiveArgs returns those whose value or length changes what code is best: it goes into a divisor or the limit of
// a loop, or is a flag or a mode.
func decisiveArgs(k *kernel.Kernel) (found argSet) {
	fn, err := lower.Kernel(k, &lower.Layout{})
	if err != nil {
		return 0
	}
	visited := make([]bool, fn.Values)
	var visit func(*ssa.Value)
	visit = func(v *ssa.Value) {
		if visited[v.ID] || !v.Op.IsPure() {
			return
		}
		visited[v.ID] = true
		if v.Op == ssa.Input && (fn.Inputs[v.Aux].Kind == ssa.ArgValue || fn.Inputs[v.Aux].Kind == ssa.ArgLen) {
			found |= 1 << fn.Inputs[v.Aux].Arg
		}
		for _, arg := range v.Args {
			visit(arg)
		}
	}
	fn.Body.Walk(func(v *ssa.Value) {
		switch {
		case v.Op.IsDivision() && v.Type.IsInteger(), v.Op == ssa.For:
			visit(v.Args[1])
		case v.Op == ssa.Equal && v.Args[0].Op == ssa.Input && v.Args[1].IsConst():
			visit(v.Args[0])
		case v.Op == ssa.Input && v.Type == ssa.Bool:
			visit(v)
		}
	})
	return found
}
