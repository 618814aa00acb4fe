package cpu

import (
	"unsafe"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/internal/host/simd"
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/kernel"
)

// gather is kernels.Gather along the last axis, for a contiguous index and result. There plain loads beat the vector
// gathers that compiled code uses.
type gather struct{ copier }

func newGather(set *simd.Set, element dtype.DType) exec.Runner {
	loop := set.Gathers[element.Size()]
	if loop == nil {
		return nil
	}
	return gather{bySize(element, gatherRows[uint8](loop), gatherRows[dtype.Float16](loop), gatherRows[int32](loop), gatherRows[int64](loop))}
}

func (gather) takes(c *exec.Call) bool {
	args := kernels.GatherArgsOf(c.Args, exec.Bits)
	return args.Inner == 1 && args.Result.Strides == nil && args.Index.Strides == nil && args.Index.Data != nil
}

func gatherRows[T dtype.Element](loop simd.AlongRows) copier {
	return func(c *exec.Call, begin, end int) {
		args := kernels.GatherArgsOf(c.Args, exec.Bits)
		out, index := exec.Slice[T](args.Result)[begin:end], exec.Slice[int64](args.Index)[begin:end]
		x := exec.Slice[T](args.X)[begin/args.Picks*args.Size:]
		runAlongRows(loop, out, x, index, args.Size, args.Picks, args.Picks-begin%args.Picks)
	}
}

// runAlongRows checks what a [simd.AlongRows] does not, and faults where that stops.
func runAlongRows[T dtype.Element](loop simd.AlongRows, elements, rows []T, index []int64, size, picks, left int) {
	elements, rows = elements[:len(index)], rows[:size*(1+ceilDiv(len(index)-min(left, len(index)), picks))]
	first := func(x []T) *byte { return (*byte)(unsafe.Pointer(unsafe.SliceData(x))) }
	if done := loop(first(elements), first(rows), index, size, picks, left); done < len(index) {
		kernel.Bound(int(index[done]), size)
	}
}
