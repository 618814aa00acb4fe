package hostkernels

import (
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/kernel"
)

const (
	// RowLanes is how many partial results [ReduceRows] keeps.
	RowLanes = 32

	// Band is the most results that a group has, in the kernels that give it several.
	Band = 1024
)

func combine[W kernel.Number](op int, a, b W) W {
	switch op {
	case kernels.ReduceProduct:
		return a * b
	case kernels.ReduceMax:
		return max(a, b)
	case kernels.ReduceMin:
		return min(a, b)
	}
	return a + b
}

func termOf[W kernel.Number, T kernel.StoredFloat | kernel.Integer](op int, element T) W {
	value := kernel.Convert[W](element)
	if op == kernels.ReduceSumSquares {
		return value * value
	}
	return value
}

// identity returns what to start from, given any one of the elements.
func identity[W kernel.Number, T kernel.StoredFloat | kernel.Integer](op int, element T) W {
	switch op {
	case kernels.ReduceProduct:
		return 1
	case kernels.ReduceMax, kernels.ReduceMin:
		return kernel.Convert[W](element)
	}
	return 0
}

// ReduceRows is [kernels.Reduce] for an inner of 1. It gives a group to each result.
//
//accel:group size=1 wide=W
func ReduceRows[T kernel.StoredFloat | kernel.Integer, W kernel.Number](g kernel.Group, out []W, x []T, op, size, length, _ int) {
	var partial [RowLanes]W
	runs := (size + length - 1) / length
	row, run := g.Index/runs, g.Index%runs
	begin, terms := row*size+run*length, min(length, size-run*length)
	for range g.Size {
		start := identity[W](op, x[begin])
		for i := range RowLanes {
			partial[i] = start
		}
		done := 0
		for ; done+4*RowLanes <= terms; done += 4 * RowLanes {
			for i := range RowLanes {
				at := begin + done + i
				first := combine(op, termOf[W](op, x[at]), termOf[W](op, x[at+RowLanes]))
				second := combine(op, termOf[W](op, x[at+2*RowLanes]), termOf[W](op, x[at+3*RowLanes]))
				partial[i] = combine(op, partial[i], combine(op, first, second))
			}
		}
		for ; done < terms; done += RowLanes {
			for i := range min(RowLanes, terms-done) {
				partial[i] = combine(op, partial[i], termOf[W](op, x[begin+done+i]))
			}
		}
		total := start
		for i := range RowLanes / 4 {
			first := combine(op, partial[i], partial[i+RowLanes/4])
			second := combine(op, partial[i+RowLanes/2], partial[i+3*RowLanes/4])
			total = combine(op, total, combine(op, first, second))
		}
		out[g.Index] = total
	}
}

// ReduceShortRows is [ReduceRows] for rows that are one run. It gives a group to each [Band] of results.
//
//accel:group size=1 wide=W
func ReduceShortRows[T kernel.StoredFloat | kernel.Integer, W kernel.Number](g kernel.Group, out []W, x []T, op, size, _, _ int) {
	first := g.Index * Band
	for range g.Size {
		for row := first; row < min(first+Band, len(out)); row++ {
			total := identity[W](op, x[row*size])
			for i := range size {
				total = combine(op, total, termOf[W](op, x[row*size+i]))
			}
			out[row] = total
		}
	}
}

// ReduceColumns is [kernels.Reduce] with a group to each [Band] of a run's columns. It combines a column's elements
// in order.
//
//accel:group size=1 wide=W
func ReduceColumns[T kernel.StoredFloat | kernel.Integer, W kernel.Number](g kernel.Group, out []W, x []T, op, size, length, inner int) {
	runs, bands := (size+length-1)/length, (inner+Band-1)/Band
	result, left := g.Index/bands, g.Index%bands*Band
	top, cols := result%runs*length, min(Band, inner-left)
	from, to, rows := (result/runs*size+top)*inner+left, result*inner+left, min(length, size-top)
	whole := cols &^ 7 // vectors. A part of one would cost more than its columns do one by one.
	for range g.Size {
		for i := whole; i < cols; i++ {
			total := identity[W](op, x[from+i])
			for row := range rows {
				total = combine(op, total, termOf[W](op, x[from+row*inner+i]))
			}
			out[to+i] = total
		}
		for i := range whole {
			out[to+i] = identity[W](op, x[from+i])
		}
		row := 0
		for ; row+4 <= rows; row += 4 {
			at := from + row*inner
			for i := range whole {
				total := combine(op, out[to+i], termOf[W](op, x[at+i]))
				total = combine(op, total, termOf[W](op, x[at+inner+i]))
				total = combine(op, total, termOf[W](op, x[at+2*inner+i]))
				out[to+i] = combine(op, total, termOf[W](op, x[at+3*inner+i]))
			}
		}
		for ; row < rows; row++ {
			for i := range whole {
				out[to+i] = combine(op, out[to+i], termOf[W](op, x[from+row*inner+i]))
			}
		}
	}
}

// ArgReduceRows is [kernels.ArgReduce] for an inner of 1. It gives a group to each row, and finds first the winning
// value and then its place.
//
//accel:group size=1 wide=W
func ArgReduceRows[T kernel.StoredFloat | kernel.Integer, W kernel.Number](g kernel.Group, out []int64, x []T, largest bool, size, _ int) {
	const run = 256
	begin := g.Index * size
	for range g.Size {
		// Each run's winner is found with vectors. Only the run that wins is searched.
		winner, start := kernel.Convert[W](x[begin]), 0
		for done := 0; done < size && !kernel.IsNaN(winner); done += run {
			best := winner
			for i := range min(run, size-done) {
				value := kernel.Convert[W](x[begin+done+i])
				best = kernel.Select(largest, max(best, value), min(best, value))
			}
			if best != winner {
				winner, start = best, done
			}
		}
		place := int32(run)
		for i := range min(run, size-start) {
			value := kernel.Convert[W](x[begin+start+i])
			place = min(place, kernel.Select(value == winner || kernel.IsNaN(value), int32(i), run))
		}
		out[g.Index] = int64(start) + int64(place)
	}
}
