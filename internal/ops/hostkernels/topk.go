package hostkernels

import "github.com/accel/accel/kernel"

// The kernels of this file are kernels.TopK for a k of up to [LargestK], and their groups share the rows. They turn
// elements into integer keys, of which the greater ranks first, and branch on hardly any of them:
//
//  1. The row is split into several times k piles, and a bar is found that k of the piles' greatest keys reach.
//  2. The keys that reach the bar are collected. They are seldom many more than k.
//  3. Each of those is ranked by counting the others that come before it.
//
// A short row needs only the last step.
const (
	// LargestK is bounded by the room for a group's arrays.
	LargestK = 384

	tinyRow = 5 // the longest for sortTinyRow
	smallK  = 4 // the largest for findInTurn

	sieve       = 32 // the keys that are compared with the bar at once, and the fewest piles
	shortestRun = 4 * sieve
	pilesPerK   = 4
	mostPiles   = pilesPerK * LargestK

	together   = 8 // the keys that the others are compared with at once
	mostRanked = 2*LargestK + 2*sieve + together
)

type key interface{ int32 | int64 }

// TopKNarrow is for elements of up to 32 bits.
//
//accel:group size=1
func TopKNarrow[T float32 | int32 | uint8](g kernel.Group, values []T, indices []int64, x []T, width, k int, largest bool) {
	var piles [mostPiles]int32
	var keys, ranks [mostRanked]int32
	var places, order [mostRanked]int32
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
	var keys, ranks [mostRanked]int64
	var places, order [mostRanked]int32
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
	switch {
	case isInteger[T]():
		ordered = K(x)
	case isNarrow[K]():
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

// topKRow does one row, with the rest of its slices for scratch.
func topKRow[T kernel.Number, K key](values []T, indices []int64, x []T, piles, keys, ranks []K, places, order []int32, row, width, k int, largest bool) {
	begin := row * width
	switch {
	case width <= tinyRow:
		sortTinyRow(order, keys, x, begin, width, largest)
	case k <= min(smallK, width/4) && k*width <= 512:
		findInTurn[K](order, x, begin, width, k, largest)
	case width <= k+k/4+sieve:
		for i := range width {
			keys[i] = keyOf[K](x[begin+i], largest)
			places[i] = int32(i)
		}
		sortPlaces(order, places, keys, ranks, width)
	default:
		// A long row's piles are runs, most of which need not be read again. Any other row is one run.
		run := max(shortestRun, (width/mostPiles+sieve)&^(sieve-1))
		pileCount := (width + run - 1) / run
		if pileCount >= pilesPerK*k {
			cut(piles, x, run, begin, width, largest)
		} else {
			run, pileCount = width, min((pilesPerK*k+sieve-1)&^(sieve-1), width)
			deal(piles, x, pileCount, begin, width, largest)
		}
		bar := findBar(piles, pileCount, k)
		count := collect(x, piles, keys, ranks, places, order, bar, run, begin, width, k, largest)
		sortPlaces(order, places, keys, ranks, count)
	}
	for i := range k {
		place := int(order[i])
		values[row*k+i] = x[begin+place]
		indices[row*k+i] = int64(place)
	}
}

// sortTinyRow is [sortPlaces] for a whole row that is too short for vectors.
func sortTinyRow[T kernel.Number, K key](order []int32, keys []K, x []T, begin, width int, largest bool) {
	for i := range width {
		keys[i] = keyOf[K](x[begin+i], largest)
	}
	for i := range width {
		own, rank := keys[i], K(0)
		for j := range width {
			rank += oneIf[K](keys[j] > own) | oneIf[K](keys[j] == own)&oneIf[K](j < i)
		}
		order[rank] = int32(i)
	}
}

// findInTurn fills order for a small k. For each it finds the greatest key that is left, and then where that is.
func findInTurn[K key, T kernel.Number](order []int32, x []T, begin, width, k int, largest bool) {
	last, lastPlace := ^lowestKey[K](), K(-1)
	for rank := range k {
		best, place := lowestKey[K](), K(width)
		for i := range width {
			own := keyOf[K](x[begin+i], largest)
			isLeft := own < last || own == last && K(i) > lastPlace
			best = max(best, kernel.Select(isLeft, own, lowestKey[K]()))
		}
		after := kernel.Select(best == last, lastPlace, -1)
		for i := range width {
			own := keyOf[K](x[begin+i], largest)
			place = min(place, kernel.Select(own == best && K(i) > after, K(i), K(width)))
		}
		order[rank] = int32(place)
		last, lastPlace = best, place
	}
}

// cut finds the greatest key of each run of a row.
func cut[T kernel.Number, K key](piles []K, x []T, run, begin, width int, largest bool) {
	for pile := 0; pile*run < width; pile++ {
		greatest := lowestKey[K]()
		for i := range min(run, width-pile*run) {
			greatest = max(greatest, keyOf[K](x[begin+pile*run+i], largest))
		}
		piles[pile] = greatest
	}
}

// deal gives a row's keys to count piles in turn, and keeps the greatest of each.
func deal[T kernel.Number, K key](piles []K, x []T, count, begin, width int, largest bool) {
	for i := range count {
		piles[i] = keyOf[K](x[begin+i], largest)
	}
	for done := count; done < width; done += count {
		for i := range min(count, width-done) {
			piles[i] = max(piles[i], keyOf[K](x[begin+done+i], largest))
		}
	}
}

// findBar returns a key that k of the piles reach, and if it can few more.
func findBar[K key](piles []K, count, k int) K {
	low, high := piles[0], piles[0]
	for i := range count {
		low, high = min(low, piles[i]), max(high, piles[i])
	}
	for reaching := count; reaching > k+k/8+2 && low < high; {
		middle := (low | high) - (low^high)>>1 // rounded up
		var above K
		for i := range count {
			above += oneIf[K](piles[i] >= middle)
		}
		isLow := int(above) >= k
		low, high = kernel.Select(isLow, middle, low), kernel.Select(isLow, high, middle-1)
		reaching = kernel.Select(isLow, int(above), reaching)
	}
	return low
}

// collect stores some keys that include a row's first k, with their places, and returns how many. Equal keys are in
// the order of their places.
func collect[T kernel.Number, K key](x []T, piles, keys, ranks []K, places, order []int32, bar K, run, begin, width, k int, largest bool) int {
	count, pile := 0, 0
	for done := 0; done < width; done += sieve {
		// Runs that have no such key are skipped.
		for ; run < width && done == pile*run && done < width; pile++ {
			done += kernel.Select(piles[pile] < bar, run, 0)
		}
		if done >= width {
			break
		}
		first := min(done, width-sieve)
		var passed uint32
		for i := range sieve {
			passed |= kernel.Select[uint32](keyOf[K](x[begin+first+i], largest) >= bar, 1<<uint32(i), 0)
		}
		for passed >>= uint32(done - first); passed != 0; passed &= passed - 1 {
			place := done + lowestBit(passed)
			keys[count] = keyOf[K](x[begin+place], largest)
			places[count] = int32(place)
			count++
		}
		if count >= 2*k+sieve { // as when many are equal. All but k are dropped, which raises the bar.
			sortPlaces(order, places, keys, ranks, count)
			for i := range k {
				places[i] = order[i]
				keys[i] = keyOf[K](x[begin+int(order[i])], largest)
			}
			count, bar = k, keys[k-1]+1
			if bar < keys[k-1] { // nothing can beat those
				break
			}
		}
	}
	return count
}

// lowestBit returns the number of the lowest that is set.
func lowestBit(bits uint32) int { return int(kernel.Float32bits(float32(bits&-bits))>>23) - 127 }

// sortPlaces fills order with the places, from that of the greatest key down. It is stable, and overwrites the keys.
func sortPlaces[K key](order, places []int32, keys, ranks []K, count int) {
	padded := (count + together - 1) &^ (together - 1)
	for i := range together {
		keys[count+i] = lowestKey[K]()
	}
	for i := range padded {
		ranks[i] = 0
	}
	for j := 0; j < count; j += together {
		a, b, c, d, e, f, g, h := keys[j], keys[j+1], keys[j+2], keys[j+3], keys[j+4], keys[j+5], keys[j+6], keys[j+7]
		for i := range padded {
			ranks[i] += beating(keys[i], a, b, c, d) + beating(keys[i], e, f, g, h)
		}
	}
	// Equal keys have one rank, and take the next ones in turn. Keys now counts those that each rank has had.
	for i := range padded {
		keys[i] = 0
	}
	for i := range count {
		rank := ranks[i]
		ties := keys[rank]
		order[rank+ties] = places[i]
		keys[rank] = ties + 1
	}
}

func lowestKey[K key]() K { return K(1) << kernel.Select[uint32](isNarrow[K](), 31, 63) }

// isInteger asks in a way that the compiler folds: a float is too coarse to tell the two numbers apart.
func isInteger[T kernel.Number]() bool {
	large := int64(1 << 60)
	return T(large) != T(large+1)
}

func isNarrow[K key]() bool { return K(1)<<31 < 0 }

// beating returns how many of four keys are greater than own.
func beating[K key](own, a, b, c, d K) K {
	return oneIf[K](a > own) + oneIf[K](b > own) + oneIf[K](c > own) + oneIf[K](d > own)
}

func oneIf[K key](condition bool) K { return kernel.Select[K](condition, 1, 0) }
