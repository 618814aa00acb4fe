package kernels

import (
	"math"

	"github.com/accel/accel/kernel"
)

// The kernels of this file give a group of a GPU a run of a long line, and leave one result for each run.

// LongReduce is [Reduce] along the last axis, but for a product.
//
//accel:group size=128 wide=W
func LongReduce[T kernel.StoredFloat | ordered, W ordered](g kernel.Group, out []W, x []T, op, size, length int) {
	var shares [LongItems]W
	s := spanOf(g.Index, size, length)
	origin := s.row*size + s.start
	for item := range g.Size {
		switch op {
		case ReduceMax:
			shares[item] = reduceShare(ReduceMax, x, origin, item, s.count, kernel.Convert[W](x[origin]))
		case ReduceMin:
			shares[item] = reduceShare(ReduceMin, x, origin, item, s.count, kernel.Convert[W](x[origin]))
		default:
			shares[item] = reduceShare(op&ReduceSumSquares, x, origin, item, s.count, W(0))
		}
	}
	var total W
	switch op {
	case ReduceMax:
		total = kernel.GroupMax(g, shares[:])
	case ReduceMin:
		total = kernel.GroupMin(g, shares[:])
	default:
		total = kernel.GroupSum(g, shares[:])
	}
	for item := range g.Size {
		if item == 0 {
			out[g.Index] = total
		}
	}
}

// reduceShare combines an item's elements of a run. Combining the neutral one changes nothing.
func reduceShare[W ordered, T kernel.StoredFloat | ordered](op int, x []T, origin, item, count int, neutral W) W {
	total := neutral
	for i := item * Quad; i < count; i += longStep {
		var q [Quad]W
		loadQuad(&q, x, origin+i, count-i, neutral)
		for j, value := range q {
			q[j] = kernel.Select(op == ReduceSumSquares, value*value, value)
		}
		total = combine(op, total, combine(op, combine(op, q[0], q[1]), combine(op, q[2], q[3])))
	}
	return total
}

// LongArgReduce is [ArgReduce] in runs of length elements, whose results are [outer, ceil(size/length), inner]. Unless they are
// empty, it leaves the winners too, and gives their origins in place of their positions.
//
//accel:group size=128 wide=W
func LongArgReduce[T kernel.StoredFloat | ordered, W ordered](g kernel.Group, out []int64, winners []W, x []T, origins []int64,
	largest bool, size, length, inner int,
) {
	var best [LongItems]W
	var positions [LongItems]int32
	s := spanOf(g.Index/inner, size, length)
	first := (s.row*size+s.start)*inner + g.Index%inner
	for item := range g.Size {
		winner, at := kernel.Convert[W](x[first]), int32(0)
		for i := item; i < s.count; i += LongItems {
			if value := kernel.Convert[W](x[first+i*inner]); beats(largest, value, 1, winner, 0) {
				winner, at = value, int32(i)
			}
		}
		best[item], positions[item] = winner, at
	}
	var winner W
	if largest {
		winner = kernel.GroupMax(g, best[:])
	} else {
		winner = kernel.GroupMin(g, best[:])
	}
	for item := range g.Size {
		if best[item] != winner && !kernel.IsNaN(best[item]) {
			positions[item] = math.MaxInt32
		}
	}
	at := within(int(kernel.GroupMin(g, positions[:])), s.count)
	for item := range g.Size {
		if item > 0 {
			continue
		}
		out[g.Index] = int64(s.start + at)
		if len(origins) > 0 {
			out[g.Index] = origins[first+at*inner]
		}
		if len(winners) > 0 {
			winners[g.Index] = winner
		}
	}
}

// within returns an index that is known to be below a size, in a form that shows as much.
func within(index, size int) int { return min(max(index, 0), size-1) }
