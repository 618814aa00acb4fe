package kernels

import "github.com/accel/accel/kernel"

// The kernels of this file are a merge sort of each row, in the order of [Precedes]. An item makes a strip of
// neighbouring results, and finds by a binary search where its part of a merge begins.

const (
	sortItems = 64

	// SortStrip is the results in a strip.
	SortStrip = 8
)

// sorted is satisfied by the types that are sorted as they are.
type sorted interface {
	kernel.Float | int64 | int32 | uint64
}

// SortStrips returns the strips that cover so many elements.
func SortStrips(elements int) int { return (elements + SortStrip - 1) / SortStrip }

// sortShare returns the strips that a group takes, which are those of one run or of several short ones.
func sortShare(run int) int { return max(sortItems/SortStrips(run), 1) * SortStrips(run) }

// stripsInRow counts those of whole runs, so that no group has part of one.
func stripsInRow(width, run int) int { return (width + run - 1) / run * SortStrips(run) }

// SortGroups returns the groups to launch [SortRuns] with.
func SortGroups(rows, width, run int) int {
	return (rows*stripsInRow(width, run) + sortShare(run) - 1) / sortShare(run)
}

// sortStrip puts each element of a strip after those that precede it. The row starts at the element numbered row.
func sortStrip[T sorted](values []T, indices []int64, x []T, row, first, width int, descending bool) {
	end := min(first+SortStrip, width)
	for i := first; i < end; i++ {
		place := first
		for j := first; j < end; j++ {
			if Precedes(descending, x[row+j], j, x[row+i], i) {
				place++
			}
		}
		values[row+place] = x[row+i]
		indices[row+place] = int64(i)
	}
}

// mergeStrip makes a strip of the merge of two sorted runs, whose length is a power of two.
func mergeStrip[T sorted](values []T, indices []int64, x []T, places []int64, row, first, width, length int, descending bool) {
	left := first &^ (2*length - 1)
	right := min(left+length, width)
	end := min(right+length, width)

	// Of the results before the strip, low come from the left run.
	before := first - left
	low, high := max(before-(end-right), 0), min(before, right-left)
	for low < high {
		middle := (low + high) >> 1
		if Precedes(descending, x[row+left+middle], 0, x[row+right+before-1-middle], 1) {
			low = middle + 1
		} else {
			high = middle
		}
	}

	i, j := left+low, right+before-low
	for to := first; to < min(first+SortStrip, end); to++ {
		from := j
		if j == end || i < right && Precedes(descending, x[row+i], 0, x[row+j], 1) {
			from = i
			i++
		} else {
			j++
		}
		values[row+to] = x[row+from]
		indices[row+to] = places[row+from]
	}
}

// SortRuns sorts each run of each row of x, and gives where in its row each value was. A run is the whole width, or a
// power of two from [SortStrip]. The spare arrays are scratch, and as long as x.
//
//accel:group size=64
func SortRuns[T sorted](g kernel.Group, values []T, indices []int64, spareValues []T, spareIndices []int64, x []T, width, run int, descending bool) {
	share, strips := sortShare(run), stripsInRow(width, run)
	begin := g.Index * share
	end := min(begin+share, len(x)/width*strips)

	// Each merge goes to the other pair of arrays, and the last must reach the results.
	inSpare := false
	for length := SortStrip; length < run; length *= 2 {
		inSpare = !inSpare
	}
	for item := range g.Size {
		for strip := begin + item; strip < end; strip += g.Size {
			row, first := strip/strips*width, strip%strips*SortStrip
			if inSpare {
				sortStrip(spareValues, spareIndices, x, row, first, width, descending)
			} else {
				sortStrip(values, indices, x, row, first, width, descending)
			}
		}
	}
	for length := SortStrip; length < run; length *= 2 {
		for item := range g.Size {
			for strip := begin + item; strip < end; strip += g.Size {
				row, first := strip/strips*width, strip%strips*SortStrip
				switch {
				case first >= width:
				case inSpare:
					mergeStrip(values, indices, spareValues, spareIndices, row, first, width, length, descending)
				default:
					mergeStrip(spareValues, spareIndices, values, indices, row, first, width, length, descending)
				}
			}
		}
		inSpare = !inSpare
	}
}

// MergeRuns merges the sorted runs of each row in pairs, with their places. It runs once for each strip.
//
//accel:elementwise uniform=width,run,descending
func MergeRuns[T sorted](strip kernel.Index, values []T, indices []int64, x []T, places []int64, width, run int, descending bool) {
	strips := SortStrips(width)
	mergeStrip(values, indices, x, places, int(strip)/strips*width, int(strip)%strips*SortStrip, width, run, descending)
}
