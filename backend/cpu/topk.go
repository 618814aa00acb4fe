package cpu

import (
	"math"
	"slices"
	"sync"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/internal/host/simd"
	"github.com/accel/accel/internal/host/workers"
	"github.com/accel/accel/internal/ops/hostkernels"
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/kernel"
)

// topKGroups takes the calls that the compiled forms do sooner than [topK]. Their time grows with the square of k.
func topKGroups(set *simd.Set, c *exec.Call) int {
	const sortingSteps = 25 // what it costs topK to sort an element, in comparisons of vectors
	args := kernels.TopKArgsOf(c.Args, exec.Bits)
	lanes := set.F32.Lanes
	if args.X.DType.Size() == 8 {
		lanes = set.F64.Lanes
	}
	if args.K > hostkernels.LargestK || args.Width > math.MaxInt32 || args.K*(args.K/lanes-sortingSteps) > 2*args.Width {
		return 0
	}
	return ceilDiv(args.X.Len/args.Width, ceilDiv(grain/2, args.Width))
}

// topK is kernels.TopK in time that is linear in the row, whatever k is.
type topK[T kernel.AnyNumber] struct{}

func newTopK(_ *simd.Set, element dtype.DType) exec.Runner {
	return map[dtype.DType]exec.Runner{
		dtype.F32: topK[float32]{}, dtype.F64: topK[float64]{},
		dtype.I64: topK[int64]{}, dtype.I32: topK[int32]{}, dtype.U8: topK[uint8]{}, dtype.U64: topK[uint64]{},
	}[element]
}

func (topK[T]) Split(c *exec.Call, _ int) int {
	return c.SplitEvenly(c.Count, grain/8/kernels.TopKArgsOf(c.Args, exec.Bits).Width)
}

// entryBuffers hold a row's entries. A row may be too long for scratch memory.
var entryBuffers = sync.Pool{New: func() any { return new([]entry) }}

func (topK[T]) Run(w *workers.Worker, c *exec.Call, piece int) {
	args := kernels.TopKArgsOf(c.Args, exec.Bits)
	width, k := args.Width, args.K
	room := min(width, max(4*k, 256))
	if k < fewEntries {
		room = min(width, k+1)
	}
	buffer := entryBuffers.Get().(*[]entry)
	defer entryBuffers.Put(buffer)
	if len(*buffer) < room+k {
		*buffer = make([]entry, room+k)
	}
	kept, spare := (*buffer)[:room], (*buffer)[room:][:k]

	begin, end := c.Piece(c.Count, piece)
	for row := begin; row < end; row++ {
		x := exec.Slice[T](args.X)[row*width:][:width]
		selectFirst(w, kept, x, k, args.Largest)
		sortEntries(w, kept[:k], spare)
		values, indices := exec.Slice[T](args.Values)[row*k:][:k], exec.Slice[int64](args.Indices)[row*k:][:k]
		for rank, e := range kept[:k] {
			values[rank], indices[rank] = x[e.index], int64(e.index)
		}
	}
}

// selectFirst leaves the k elements that rank first at the front of kept, which is longer than that unless it holds all
// of x. Whenever it is full it is cut down to k, which raises the bar for the rest.
func selectFirst[T kernel.AnyNumber](w *workers.Worker, kept []entry, x []T, k int, largest bool) {
	var reverse uint64
	if largest {
		reverse = math.MaxUint64
	}
	for i := range kept {
		kept[i] = entry{keyOf(x[i]) ^ reverse, i}
		if i%grain == grain-1 {
			w.Yield()
		}
	}
	for next, count := len(kept), len(kept); count > k; {
		bar := keepFirst(w, kept[:count], k)
		limit := x[kept[slices.IndexFunc(kept, func(e entry) bool { return e.key == bar })].index]
		for count = k; next < len(x) && count < len(kept); next++ {
			run := x[next:min(next+grain, len(x))]
			skipped := skipWithin(run, limit, largest)
			next += skipped
			if key := keyOf(x[next]) ^ reverse; key < bar {
				kept[count] = entry{key, next}
				count++
			}
			if skipped == len(run)-1 || next%grain == 0 {
				w.Yield()
			}
		}
	}
}

// skipWithin returns how many of a run's first elements are sure not to beat a limit. It never skips the last.
func skipWithin[T kernel.AnyNumber](run []T, limit T, largest bool) (n int) {
	run = run[:len(run)-1]
	if largest {
		for n < len(run) && run[n] <= limit {
			n++
		}
		return n
	}
	for n < len(run) && run[n] >= limit {
		n++
	}
	return n
}
