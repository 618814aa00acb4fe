package cpu

import (
	"math/bits"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/internal/host/simd"
	"github.com/accel/accel/internal/host/workers"
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/kernel"
)

// indexCopy is kernels.IndexCopy for whole lines, of elements of one size. Where slices are long, workers share a
// matrix by the places that they write, so each still takes its own picks in order.
type indexCopy[Word uint8 | uint16 | uint32 | uint64] struct{}

func newIndexCopy(_ *simd.Set, element dtype.DType) exec.Runner {
	runners := [...]exec.Runner{indexCopy[uint8]{}, indexCopy[uint16]{}, indexCopy[uint32]{}, indexCopy[uint64]{}}
	return runners[bits.TrailingZeros(uint(element.Size()))]
}

func (indexCopy[Word]) takes(c *exec.Call) bool {
	args := kernels.IndexCopyArgsOf(c.Args, exec.Bits)
	return args.Run == args.Index.Len
}

// Split sets Step[1] to the parts in which a matrix is shared.
func (indexCopy[Word]) Split(c *exec.Call, threads int) int {
	const longSlice = 16 // elements that take longer to copy than their index does to read
	args := kernels.IndexCopyArgsOf(c.Args, exec.Bits)
	matrices, each, parts := c.Count/args.Inner, args.Index.Len*args.Inner, 1
	if args.Inner >= longSlice {
		parts = min(ceilDiv(threads, matrices), ceilDiv(each, 2*grain))
	}
	c.Step[1] = parts
	return c.SplitEvenly(matrices*parts, 2*grain*parts/each)
}

func (indexCopy[Word]) Run(w *workers.Worker, c *exec.Call, piece int) {
	args := kernels.IndexCopyArgsOf(c.Args, exec.Bits)
	index, size, inner, parts := exec.Slice[int64](args.Index), args.Size, args.Inner, c.Step[1]
	begin, end := c.Piece(c.Count/inner*parts, piece)
	step := ceilDiv(grain, inner)
	for unit := begin; unit < end; unit++ {
		matrix, part := unit/parts, unit%parts
		out := exec.Slice[Word](args.Out)[matrix*size*inner:][:size*inner]
		src := exec.Slice[Word](args.Src)[matrix*len(index)*inner:]
		for pick := 0; pick < len(index); pick += step {
			if pick > 0 {
				w.Yield()
			}
			picks := index[pick:min(pick+step, len(index))]
			if inner == 1 {
				placeElements(out, src[pick:], picks)
			} else {
				placeSlices(out, src[pick*inner:], picks, inner, size*part/parts, size*(part+1)/parts)
			}
		}
	}
}

//go:noinline
func placeElements[T any](out, src []T, index []int64) {
	for pick, element := range src[:len(index)] {
		out[kernel.Bound(int(index[pick]), len(out))] = element
	}
}

// placeSlices copies those whose places are from low up to high.
func placeSlices[T any](out, src []T, index []int64, inner, low, high int) {
	size := len(out) / inner
	for pick, at := range index {
		if place := kernel.Bound(int(at), size); place >= low && place < high {
			copy(out[place*inner:][:inner], src[pick*inner:])
		}
	}
}
