package kernels

import (
	"github.com/accel/accel/kernel"
)

// The operations of [Reduce].
const (
	ReduceSum = iota
	ReduceSumSquares
	ReduceProduct
	ReduceMax
	ReduceMin
)

// ReduceItems is the size of a reduction's group.
const ReduceItems = 64

// ReduceLanes returns how many items share one result of a reduction. Along the
// contiguous axis neighbours read neighbouring elements of one row; along any
// other, neighbouring results do.
func ReduceLanes(length, inner int) int {
	switch { // an item to each eight elements
	case inner != 1 || length <= 8:
		return 1
	case length <= 16:
		return 2
	case length <= 32:
		return 4
	case length <= 64:
		return 8
	case length <= 128:
		return 16
	case length <= 256:
		return 32
	}
	return ReduceItems
}

// ReduceGroups returns the groups to launch for that many results, each of
// length elements.
func ReduceGroups(results, length, inner int) int {
	perGroup := ReduceItems / ReduceLanes(length, inner)
	return (results + perGroup - 1) / perGroup
}

func combine[T ordered](op int, a, b T) T {
	switch op {
	case ReduceProduct:
		return a * b
	case ReduceMax:
		return max(a, b)
	case ReduceMin:
		return min(a, b)
	}
	return a + b
}

// Reduce reduces the middle axis of x, seen as [outer, size, inner], in runs of
// length elements, into out, seen as [outer, ceil(size/length), inner]. The size
// is at least 1.
//
//accel:group size=64 wide=W
func Reduce[T kernel.StoredFloat | ordered, W ordered](g kernel.Group, out []W, x []T, op, size, length, inner int) {
	var partial [ReduceItems]W
	lanes, runs := ReduceLanes(length, inner), (size+length-1)/length
	first := g.Index * (ReduceItems / lanes)
	for item := range g.Size {
		result := first + item/lanes
		if result >= len(out) {
			continue
		}
		begin := result / inner % runs * length
		base := result/inner/runs*size*inner + result%inner
		var total W
		switch op {
		case ReduceProduct:
			total = 1
		case ReduceMax, ReduceMin:
			total = kernel.Convert[W](x[base+begin*inner])
		}
		for k := begin + item%lanes; k < min(begin+length, size); k += lanes {
			value := kernel.Convert[W](x[base+k*inner])
			if op == ReduceSumSquares {
				value *= value
			}
			total = combine(op, total, value)
		}
		partial[item] = total
	}
	for half := lanes / 2; half > 0; half /= 2 {
		for item := range g.Size {
			if item&(lanes-1) < half {
				partial[item] = combine(op, partial[item], partial[(item+half)&(ReduceItems-1)])
			}
		}
	}
	for item := range g.Size {
		if item < ReduceItems/lanes && first+item < len(out) {
			out[first+item] = partial[item*lanes]
		}
	}
}

// ReduceAsLong is the sum or the product of [Reduce] for integers that are narrower than their result. An item takes a
// run, which suits a CPU.
//
//accel:elementwise uniform=op,size,length,inner
func ReduceAsLong[T kernel.Integer](result kernel.Index, x []T, op, size, length, inner int) int64 {
	runs, line := (size+length-1)/length, int(result)/inner
	begin := line % runs * length
	first := (line/runs*size+begin)*inner + int(result)%inner
	total := kernel.Select[int64](op == ReduceProduct, 1, 0)
	for k := range min(length, size-begin) {
		total = combine(op, total, int64(x[first+k*inner]))
	}
	return total
}

// beats reports whether a at position i wins over b at position j: a NaN over
// any number, and the earlier of two equals.
func beats[T ordered](largest bool, a T, i int, b T, j int) bool {
	if kernel.IsNaN(a) != kernel.IsNaN(b) {
		return kernel.IsNaN(a)
	}
	if a == b || kernel.IsNaN(a) {
		return i < j
	}
	return (a > b) == largest
}

// ArgReduce finds the position of the largest or smallest element along the
// middle axis of x, seen as [outer, size, inner]. The size is at least 1.
//
//accel:group size=64 wide=W
func ArgReduce[T kernel.StoredFloat | ordered, W ordered](g kernel.Group, out []int64, x []T, largest bool, size, inner int) {
	var best [ReduceItems]W
	var position [ReduceItems]int
	lanes := ReduceLanes(size, inner)
	first := g.Index * (ReduceItems / lanes)
	for item := range g.Size {
		result := first + item/lanes
		if result >= len(out) {
			continue
		}
		base := result/inner*size*inner + result%inner
		winner, at := kernel.Convert[W](x[base]), 0
		for k := item % lanes; k < size; k += lanes {
			if value := kernel.Convert[W](x[base+k*inner]); beats(largest, value, k, winner, at) {
				winner, at = value, k
			}
		}
		best[item], position[item] = winner, at
	}
	for half := lanes / 2; half > 0; half /= 2 {
		for item := range g.Size {
			rival := (item + half) & (ReduceItems - 1)
			if item&(lanes-1) < half && beats(largest, best[rival], position[rival], best[item], position[item]) {
				best[item], position[item] = best[rival], position[rival]
			}
		}
	}
	for item := range g.Size {
		if item < ReduceItems/lanes && first+item < len(out) {
			out[first+item] = int64(position[item*lanes])
		}
	}
}
