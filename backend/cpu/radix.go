package cpu

import (
	"math"
	"math/bits"

	"github.com/accel/accel/internal/host/workers"
	"github.com/accel/accel/kernel"
)

// This file selects and sorts by the digits of integer keys, in linear time.

const (
	digitBits = 8
	digits    = 1 << digitBits

	fewEntries = 24 // are sorted sooner by insertion
)

// entry is an element of a row. The smaller key ranks first.
type entry struct {
	key   uint64
	index int
}

// keyOf returns a key that orders elements as kernels.Precedes does, smallest first.
func keyOf[T kernel.AnyNumber](x T) uint64 {
	const sign = 1 << 63
	if isUnsigned := T(0)-1 > 0; isUnsigned {
		return uint64(x)
	}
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

// keepFirst moves to the front the k entries that rank first, and returns the last one's key. Equal ones stay in order.
func keepFirst(w *workers.Worker, entries []entry, k int) (bar uint64) {
	if len(entries) <= fewEntries {
		insertionSort(entries)
		return entries[k-1].key
	}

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
		w.Yield()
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

// sortEntries is stable, and overwrites spare, which is as long. It sorts by the leading bits, which part most keys, and then
// takes each run that is left equal.
func sortEntries(w *workers.Worker, entries, spare []entry) {
	const leadingBits = 3 * digitBits
	if len(entries) <= fewEntries {
		insertionSort(entries)
		return
	}
	varying := varyingBits(entries)
	low := max(bits.Len64(varying)-leadingBits, 0)
	copy(entries, sortByBits(w, entries, spare, varying>>low<<low))
	if varying&(1<<low-1) == 0 {
		return
	}
	for begin, end := 0, 1; begin < len(entries); begin, end = end, end+1 {
		for end < len(entries) && entries[end].key>>low == entries[begin].key>>low {
			end++
		}
		if end-begin > 1 {
			sortEntries(w, entries[begin:end], spare[begin:end])
		}
	}
}

func insertionSort(entries []entry) {
	for i, e := range entries {
		for ; i > 0 && entries[i-1].key > e.key; i-- {
			entries[i] = entries[i-1]
		}
		entries[i] = e
	}
}

// sortByBits is stable. Its result is in entries or in spare.
func sortByBits(w *workers.Worker, entries, spare []entry, varying uint64) []entry {
	for ; varying != 0; entries, spare = spare, entries {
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
		w.Yield()
	}
	return entries
}
