package kernels

import "github.com/accel/accel/kernel"

const topKItems = 64

// Precedes reports whether a at position i ranks before b at position j. NaN is above every number, and
// the earlier of two equals is first.
func Precedes[T ordered](largest bool, a T, i int, b T, j int) bool {
	switch {
	case a > b:
		return largest
	case a < b:
		return !largest
	case kernel.IsNaN(a) != kernel.IsNaN(b):
		return kernel.IsNaN(a) == largest
	}
	return i < j
}

// nextInRank returns the best of an item's elements of a row among those that rank after the one at last, or
// -1 for none. A last of -1 admits all.
func nextInRank[T ordered](largest bool, x []T, begin, width, item, last int) int {
	best := -1
	for i := item; i < width; i += topKItems {
		if (last < 0 || Precedes(largest, x[begin+last], last, x[begin+i], i)) && (best < 0 || Precedes(largest, x[begin+i], i, x[begin+best], best)) {
			best = i
		}
	}
	return best
}

// TopK gives a group to each row, and finds its first k elements in the order of [Precedes]. Each item
// offers the best of its own that is left.
//
//accel:group size=64
func TopK[T ordered](g kernel.Group, values []T, indices []int64, x []T, width, k int, largest bool) {
	var offers [topKItems]int
	var winner [1]int
	begin := g.Index * width
	for rank := range k {
		for item := range g.Size {
			if rank == 0 || offers[item] == winner[0] {
				offers[item] = nextInRank(largest, x, begin, width, item, kernel.Select(rank == 0, -1, winner[0]))
			}
		}
		for item := range g.Size {
			if item == 0 {
				best := -1
				for i := range offers {
					if offer := offers[i]; offer >= 0 && (best < 0 || Precedes(largest, x[begin+offer], offer, x[begin+best], best)) {
						best = offer
					}
				}
				winner[0] = best
				values[g.Index*k+rank] = x[begin+best]
				indices[g.Index*k+rank] = int64(best)
			}
		}
	}
}
