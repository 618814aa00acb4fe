package cpu

import (
	"math"
	"math/bits"
	"sync"

	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/kernel"
)

// This file finds a large top k by the digits of integer keys, in time that is linear in the row.

const (
	digitBits = 8
	digits    = 1 << digitBits
)

// entry is an element of a row. The smaller key ranks first.
type entry struct {
	key   uint64
	index int
}

// keyOf returns a key that orders elements as [kernels.Precedes] does, smallest first.
func keyOf[T kernel.Number](x T) uint64 {
	const sign = 1 << 63
	if isInteger := T(1)/2 == 0; isInteger {
		return uint64(int64(x)) ^ sign
	}
	if kernel.IsNaN(x) {
		return math.MaxUint64
	}
	pattern := math.Float64bits(float64(x) + 0) // which makes -0 equal to 0
	if pattern&sign != 0 {
		return -pattern
	}
	return pattern | sign
}

// entryBuffers hold a row's entries. A row may be too long for scratch memory.
var entryBuffers = sync.Pool{New: func() any { return new([]entry) }}

func selectAndSort[T kernel.Number](r row, args *kernels.TopKArgs[*exec.Arg]) {
	x, k := exec.Slice[T](args.X)[r.index*args.Width:][:args.Width], args.K
	var reverse uint64
	if args.Largest {
		reverse = math.MaxUint64
	}

	// Candidates are gathered until there is no room, and then cut down to k, which lowers the bar for the rest.
	room := min(len(x), max(4*k, 4096))
	buffer := entryBuffers.Get().(*[]entry)
	defer entryBuffers.Put(buffer)
	if len(*buffer) < room+k {
		*buffer = make([]entry, room+k)
	}
	kept, count, bar := (*buffer)[:room], 0, uint64(math.MaxUint64)
	r.inRuns(len(x), func(begin, end int) {
		for i := begin; i < end; i++ {
			if count == room {
				bar, count = r.keepFirst(kept, k), k
			}
			key := keyOf(x[i]) ^ reverse
			kept[count] = entry{key, i}
			count += oneIf(key <= bar)
		}
	})
	r.keepFirst(kept[:count], k)

	values, indices := exec.Slice[T](args.Values)[r.index*k:][:k], exec.Slice[int64](args.Indices)[r.index*k:][:k]
	for rank, e := range r.sort(kept[:k], (*buffer)[room:][:k]) {
		values[rank], indices[rank] = x[e.index], int64(e.index)
	}
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// varyingBits returns the bits in which some keys differ.
func varyingBits(entries []entry) (varying uint64) {
	for _, e := range entries {
		varying |= e.key ^ entries[0].key
	}
	return varying
}

// keepFirst moves to the front, in their order, the k entries that rank first, and returns the last one's key.
func (r row) keepFirst(entries []entry, k int) (bar uint64) {
	// The bar is found a digit at a time. Wanted is how many to keep of the entries that match it so far.
	varying, wanted := varyingBits(entries), k
	bar = entries[0].key &^ varying
	for unknown := varying; unknown != 0; {
		shift := max(bits.Len64(unknown)-digitBits, 0)
		var counts [digits]int
		for _, e := range entries {
			counts[e.key>>shift%digits] += oneIf(e.key&^unknown == bar)
		}
		digit := 0
		for ; counts[digit] < wanted; digit++ {
			wanted -= counts[digit]
		}
		bar |= uint64(digit) << shift
		unknown &= 1<<shift - 1
		r.worker.Yield()
	}
	count := 0
	for _, e := range entries {
		isTie := oneIf(e.key == bar) & oneIf(wanted > 0)
		entries[count] = e
		count += oneIf(e.key < bar) | isTie
		wanted -= isTie
	}
	return bar
}

// sort is stable. Its result is in entries or in spare, which is as long.
func (r row) sort(entries, spare []entry) []entry {
	for varying := varyingBits(entries); varying != 0; entries, spare = spare, entries {
		shift := bits.TrailingZeros64(varying)
		varying &^= (digits - 1) << shift
		var starts [digits]int
		for _, e := range entries {
			starts[e.key>>shift%digits]++
		}
		before := 0
		for digit, count := range starts {
			starts[digit] = before
			before += count
		}
		for _, e := range entries {
			digit := e.key >> shift % digits
			spare[starts[digit]] = e
			starts[digit]++
		}
		r.worker.Yield()
	}
	return entries
}
