package launching

import (
	"slices"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/compiler/lower"
	"github.com/accel/accel/internal/compiler/ssa"
	"github.com/accel/accel/kernel"
)

// layoutOf returns that of a call, in which an item takes at most so many elements.
func layoutOf(k *kernel.Kernel, call *driver.Call, mostPack int) (layout lower.Layout) {
	params, widest := k.Params(), 0
	for i := range params {
		arg, operand := &call.Args[i], &layout.Operands[i]
		switch {
		case params[i].Role != kernel.Element:
			continue
		case arg.Memory == nil:
			operand.Form = lower.Value
		case arg.Strides != nil:
			operand.Form = lower.Strided
			layout.Rank = uint8(len(call.Shape))
		}
		if arg.DType != params[i].DType {
			operand.Storage = arg.DType
		}
		if arg.Memory != nil {
			widest = max(widest, arg.DType.Size())
		}
	}
	if widest > 0 && mostPack > 1 {
		pack(&layout, params, call, min(ssa.PackBytes/widest, mostPack))
	}
	return layout
}

// pack gives an item so many elements, if they are aligned in each array in which they are neighbours.
func pack(layout *lower.Layout, params []kernel.Param, call *driver.Call, count int) {
	last := len(call.Shape) - 1
	if layout.Rank > 0 && call.Shape[last]%count != 0 {
		return
	}
	packed := *layout
	packed.Pack = uint8(count)
	for i := range params {
		arg, operand := &call.Args[i], &packed.Operands[i]
		switch {
		case params[i].Role != kernel.Element || arg.Memory == nil:
			continue
		case arg.Strides != nil && arg.Strides[last] == 0:
			operand.Form = lower.RepeatedRow
			continue
		case arg.Strides != nil && arg.Strides[last] != 1: // a gather, which is best left to neighbouring items
			return
		case arg.Strides != nil:
			operand.Form = lower.Rows
			if slices.ContainsFunc(arg.Strides[:last], func(stride int) bool { return stride%count != 0 }) {
				return
			}
		}
		if addressOf(arg)%uint64(count*arg.DType.Size()) != 0 {
			return
		}
	}
	*layout = packed
}

// mostPack returns how many elements an item may take. That is one if the kernel loops or writes a slice,
// or is so long that its accesses matter little.
func mostPack(k *kernel.Kernel, g Generator) int {
	const longest = 1500 // values, for all the elements together
	isElementwiseOnGPU := k.GroupSize() == 0 && !g.ForCPU && g.Printer.Lowering().Grid
	if !isElementwiseOnGPU || slices.ContainsFunc(k.Params(), func(p kernel.Param) bool { return p.Role == kernel.Slice && p.Write }) {
		return 1
	}
	fn, err := g.Printer.Lowering().Lower(k, &lower.Layout{})
	if err != nil { // which comes again when it is compiled
		return 1
	}
	values, loops := 0, 0
	fn.Body.Walk(func(v *ssa.Value) {
		values++
		if v.Op == ssa.Clear { // each element would have a copy of the array
			values += 16 * v.Array.Len
		}
		if v.Op == ssa.For || v.Op == ssa.Loop {
			loops++
		}
	})
	count := ssa.PackBytes
	for count > 1 && (loops > 1 || count*values > longest) {
		count /= 2
	}
	return count
}

func addressOf(arg *driver.Arg) uint64 { return Address(arg.Memory) + uint64(arg.Offset) }

func countOf(call *driver.Call) int {
	count := 1
	for _, n := range call.Shape {
		count *= n
	}
	return count
}

func ceilDiv(n, by int) int { return (n + by - 1) / by }

type anyMemory struct{}

func (anyMemory) Address() uint64 { return 0 }

// UsualCall returns one that stands for most: its arrays are contiguous, aligned and long enough, and its numbers small.
func UsualCall(k *kernel.Kernel) *driver.Call {
	const count, number, length = 1024, 16, 1 << 30
	call := &driver.Call{Shape: []int{count}}
	for _, p := range k.Params() {
		arg := driver.Arg{DType: p.DType, Bits: number}
		if p.Role != kernel.Uniform {
			arg.Span = driver.Span{Memory: anyMemory{}, Size: length * p.DType.Size()}
		}
		call.Args = append(call.Args, arg)
	}
	return call
}
