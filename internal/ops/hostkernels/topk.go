package hostkernels

import "github.com/accel/accel/kernel"

// The kernels of this file are kernels.TopK for a k of up to [LargestK], with a group to each run of rows. They turn
// elements into integer keys, of which the greater ranks first, and branch on hardly any of them:
//
//  1. The row is dealt into a few times k piles, and a bar is found that k of the piles' greatest keys reach.
//  2. The keys that reach the bar are collected. They are seldom many more than k.
//  3. Each of those is ranked by counting the others that come before it.
const (
	// LargestK is bounded by the last step, whose time grows with its square.
	LargestK = 384

	sieve      = 32 // the keys that are compared with the bar at once, and the fewest piles
	pilesPerK  = 4
	mostPiles  = pilesPerK * LargestK
	mostRanked = 2*LargestK + 2*sieve
)

type key interface{ int32 | int64 }

// TopKNarrow is for elements of up to 32 bits.
//
//accel:group size=1
func TopKNarrow[T float32 | int32 | uint8](g kernel.Group, values []T, indices []int64, x []T, width, k int, largest bool) {
	var piles [mostPiles]int32
	var keys, ranks, places, order [mostRanked]int32
	rows := len(x) / width
	for range g.Size {
		for row := g.Index * rows / g.Count; row < (g.Index+1)*rows/g.Count; row++ {
			topKRow(values, indices, x, piles[:], keys[:], ranks[:], places[:], order[:], row, width, k, largest)
		}
	}
}

// TopKWide is for elements of 64 bits.
//
//accel:group size=1
func TopKWide[T float64 | int64](g kernel.Group, values []T, indices []int64, x []T, width, k int, largest bool) {
	var piles [mostPiles]int64
	var keys [mostRanked]int64
	var ranks, places, order [mostRanked]int32
	rows := len(x) / width
	for range g.Size {
		for row := g.Index * rows / g.Count; row < (g.Index+1)*rows/g.Count; row++ {
			topKRow(values, indices, x, piles[:], keys[:], ranks[:], places[:], order[:], row, width, k, largest)
		}
	}
}

// keyOf makes all NaNs equal and above the numbers, and the zeros equal.
func keyOf[K key, T kernel.Number](x T, largest bool) K {
	var ordered K
	switch isInteger, isNarrow := T(1)/2 == 0, K(1)<<31 < 0; {
	case isInteger:
		ordered = K(x)
	case isNarrow:
		bits := int32(kernel.Float32bits(float32(x)))
		magnitude := bits & (1<<31 - 1)
		ordered = K(kernel.Select(kernel.IsNaN(x), 1<<31-1, kernel.Select(x < 0, -magnitude, magnitude)))
	default:
		bits := int64(kernel.Float64bits(float64(x)))
		magnitude := bits & (1<<63 - 1)
		ordered = K(kernel.Select(kernel.IsNaN(x), 1<<63-1, kernel.Select(x < 0, -magnitude, magnitude)))
	}
	return kernel.Select(largest, ordered, ^ordered)
}

func topKRow[T kernel.Number, K key](values []T, indices []int64, x []T, piles, keys []K, ranks, places, order []int32, row, width, k int, largest bool) {
	begin, count := row*width, width
	if width <= k+k/4+sieve/2 {
		for i := range width {
			keys[i] = keyOf[K](x[begin+i], largest)
			places[i] = int32(i)
		}
	} else {
		bar := findBar(x, piles, begin, width, k, largest)
		count = collect(x, keys, ranks, places, bar, begin, width, k, largest)
	}
	rank(ranks, keys, count)
	for i := range count {
		order[ranks[i]] = places[i]
	}
	for i := range k {
		values[row*k+i] = x[begin+int(order[i])]
		indices[row*k+i] = int64(order[i])
	}
}

// findBar returns a key that at least k of a row reach.
func findBar[T kernel.Number, K key](x []T, piles []K, begin, width, k int, largest bool) K {
	count := min((pilesPerK*k+sieve-1)&^(sieve-1), width)
	for i := range count {
		piles[i] = keyOf[K](x[begin+i], largest)
	}
	for done := count; done < width; done += count {
		for i := range min(count, width-done) {
			piles[i] = max(piles[i], keyOf[K](x[begin+done+i], largest))
		}
	}
	low, high := piles[0], piles[0]
	for i := range count {
		low, high = min(low, piles[i]), max(high, piles[i])
	}
	for reaching := count; reaching > k+k/8+2 && low < high; {
		middle := (low | high) - (low^high)>>1 // rounded up
		var above int32
		for i := range count {
			above += kernel.Select[int32](piles[i] >= middle, 1, 0)
		}
		isLow := int(above) >= k
		low, high = kernel.Select(isLow, middle, low), kernel.Select(isLow, high, middle-1)
		reaching = kernel.Select(isLow, int(above), reaching)
	}
	return low
}

// collect stores in their order some keys that include a row's first k, with their places, and returns how many.
func collect[T kernel.Number, K key](x []T, keys []K, ranks, places []int32, bar K, begin, width, k int, largest bool) int {
	count := 0
	for done := 0; done < width; done += sieve {
		var passed uint32
		for i := range min(sieve, width-done) {
			passed |= kernel.Select[uint32](keyOf[K](x[begin+done+i], largest) >= bar, 1, 0) << uint32(i)
		}
		for ; passed != 0; passed &= passed - 1 {
			place := done + int(kernel.Float32bits(float32(passed&-passed))>>23) - 127 // the lowest bit's number
			keys[count] = keyOf[K](x[begin+place], largest)
			places[count] = int32(place)
			count++
		}
		if count >= 2*k+sieve {
			last := keepFirst(keys, ranks, places, count, k)
			count, bar = k, last+1
			if bar < last { // nothing can beat those
				break
			}
		}
	}
	return count
}

// keepFirst drops all but the k keys that rank first, and returns the least of those.
func keepFirst[K key](keys []K, ranks, places []int32, count, k int) K {
	rank(ranks, keys, count)
	kept, last := 0, keys[0]
	for i := range count {
		last = kernel.Select(int(ranks[i]) == k-1, keys[i], last)
		keys[kept], places[kept] = keys[i], places[i]
		kept += kernel.Select(int(ranks[i]) < k, 1, 0)
	}
	return last
}

// rank counts for each key the greater ones, and the equal ones before it.
func rank[K key](ranks []int32, keys []K, count int) {
	for i := range count {
		own := keys[i]
		var before int32
		for j := range count {
			before += kernel.Select[int32](keys[j] > own || keys[j] == own && j < i, 1, 0)
		}
		ranks[i] = before
	}
}
