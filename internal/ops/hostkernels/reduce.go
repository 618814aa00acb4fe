package hostkernels

import (
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/kernel"
)

const (
	// Band is the most columns that a group has, in the kernels that go down them.
	Band = 1024

	// Where there are fewer than narrow columns, those kernels take fold rows as one, which is whole vectors.
	narrow = Band / fold
	fold   = 16
)

// BandWidth returns how many of so many columns a group has. A few bands are an even number, and about equal.
func BandWidth(inner int) int {
	bands := (inner + Band - 1) / Band
	if bands > 1 {
		bands += bands & 1
	}
	return min((inner+bands*fold-1)/(bands*fold)*fold, Band)
}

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

func reduceRun[W kernel.Number, T kernel.StoredFloat | kernel.Integer](op int, x []T, begin, terms int) W {
	total := identity[W](op, x[begin])
	for i := range terms {
		total = combine(op, total, termOf[W](op, x[begin+i]))
	}
	return total
}

// ReduceRuns is [kernels.Reduce] for an inner of 1. It gives a group to each result.
//
//accel:group size=1 wide=W
func ReduceRuns[T kernel.StoredFloat | kernel.Integer, W kernel.Number](g kernel.Group, out []W, x []T, op, size, length, _ int) {
	runs := (size + length - 1) / length
	row, run := g.Index/runs, g.Index%runs
	for range g.Size {
		out[g.Index] = reduceRun[W](op, x, row*size+run*length, min(length, size-run*length))
	}
}

// ReduceRows is [ReduceRuns] for rows that are one run.
//
//accel:group size=1 wide=W
func ReduceRows[T kernel.StoredFloat | kernel.Integer, W kernel.Number](g kernel.Group, out []W, x []T, op, size, _, _ int) {
	for range g.Size {
		out[g.Index] = reduceRun[W](op, x, g.Index*size, size)
	}
}

// ReduceColumns is [kernels.Reduce] with a group to each band of a run's columns.
//
//accel:group size=1 wide=W
func ReduceColumns[T kernel.StoredFloat | kernel.Integer, W kernel.Number](g kernel.Group, out []W, x []T, op, size, length, inner int) {
	var totals [Band]W
	band := BandWidth(inner)
	runs, bands := (size+length-1)/length, (inner+band-1)/band
	result, left := g.Index/bands, g.Index%bands*band
	top, cols := result%runs*length, min(band, inner-left)
	from, rows := (result/runs*size+top)*inner+left, min(length, size-top)
	together := kernel.Select(inner < narrow && rows >= 2*fold, fold, 1)
	width, stride := together*cols, together*inner
	for range g.Size {
		// A vector that ends past the band takes elements of the next row, whose totals are never used.
		padded := min((width+fold-1)/fold*fold, len(x)-from-(rows/together-1)*stride)
		for i := range padded {
			totals[i] = identity[W](op, x[from+i])
		}
		done := 0
		for ; done+4*together <= rows; done += 4 * together {
			at := from + done*inner
			for i := range padded {
				first := combine(op, termOf[W](op, x[at+i]), termOf[W](op, x[at+stride+i]))
				second := combine(op, termOf[W](op, x[at+2*stride+i]), termOf[W](op, x[at+3*stride+i]))
				totals[i] = combine(op, totals[i], combine(op, first, second))
			}
		}
		for ; done < rows; done += together {
			for i := range kernel.Select(done+together <= rows, padded, (rows-done)*cols) {
				totals[i] = combine(op, totals[i], termOf[W](op, x[from+done*inner+i]))
			}
		}
		for half := together / 2; half > 0; half /= 2 {
			for i := range half * cols {
				totals[i] = combine(op, totals[i], totals[half*cols+i])
			}
		}
		for i := range cols {
			out[result*inner+left+i] = totals[i]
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

// beats reports whether a wins over b: a NaN over any number, and neither of two equals.
func beats[W kernel.Number](largest bool, a, b W) bool {
	return !kernel.Select(largest, a <= b, b <= a) && !kernel.IsNaN(b)
}

// ArgReduceColumns is [kernels.ArgReduce] with a group to each band of columns. The size fits an int32.
//
//accel:group size=1 wide=W
func ArgReduceColumns[T kernel.StoredFloat | kernel.Integer, W kernel.Number](g kernel.Group, out []int64, x []T, largest bool, size, inner int) {
	var best [Band]W
	var tops [Band]int32 // the first of the rows that were taken as one with each winner's
	band := BandWidth(inner)
	bands := (inner + band - 1) / band
	result, left := g.Index/bands, g.Index%bands*band
	from, cols := result*size*inner+left, min(band, inner-left)
	together := kernel.Select(inner < narrow && size >= 4*fold, fold, 1)
	for range g.Size {
		for i := range together * cols {
			best[i] = kernel.Convert[W](x[from+i])
		}
		for top := together; top < size; top += together {
			for i := range min(together, size-top) * cols {
				value, held, place := kernel.Convert[W](x[from+top*inner+i]), best[i], tops[i]
				wins := beats(largest, value, held)
				best[i], tops[i] = kernel.Select(wins, value, held), kernel.Select(wins, int32(top), place)
			}
		}
		for row := 1; row < together; row++ {
			for i := range cols {
				value, place := best[row*cols+i], tops[row*cols+i]+int32(row)
				if beats(largest, value, best[i]) || !beats(largest, best[i], value) && place < tops[i] {
					best[i], tops[i] = value, place
				}
			}
		}
		for i := range cols {
			out[result*inner+left+i] = int64(tops[i])
		}
	}
}
