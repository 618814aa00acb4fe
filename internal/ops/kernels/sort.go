package kernels

import "github.com/accel/accel/kernel"

// The kernels of this file are a merge sort of each row, in the order of [Precedes].

// SortStrip is the neighbouring results that an item of [MergeRuns] makes.
const SortStrip = 8

// sorted is satisfied by the types that are sorted as they are.
type sorted interface {
	kernel.Float | int64 | int32 | uint64
}

// SortRuns sorts one run of a row of x, and gives where in the row each value was. The spare arrays are scratch, and
// as long as x.
//
//accel:elementwise uniform=width,run,descending
func SortRuns[T sorted](number kernel.Index, values []T, indices []int64, spareValues []T, spareIndices []int64, x []T, width, run int, descending bool) {
	runs := (width + run - 1) / run
	row := int(number) / runs * width
	begin := row + int(number)%runs*run
	end := min(begin+run, row+width)
	for i := begin; i < end; i++ {
		values[i], indices[i] = x[i], int64(i-row)
	}
	for length := 1; length < end-begin; length *= 2 {
		for i := begin; i < end; i++ {
			spareValues[i], spareIndices[i] = values[i], indices[i]
		}
		for left := begin; left+length < end; left += 2 * length {
			right := left + length
			stop := min(right+length, end)
			merge(values, indices, spareValues, spareIndices, left, stop, left, right, right, stop, descending)
		}
	}
}

// merge makes the results from first up to last out of two sorted runs, one from i up to iEnd and a later one from j up
// to jEnd.
func merge[T sorted](values []T, indices []int64, x []T, places []int64, first, last, i, iEnd, j, jEnd int, descending bool) {
	for to := first; to < last; to++ {
		from := j
		if j == jEnd || i < iEnd && Precedes(descending, x[i], 0, x[j], 1) {
			from = i
			i++
		} else {
			j++
		}
		values[to], indices[to] = x[from], places[from]
	}
}

// MergeRuns makes one strip of a row in which sorted runs are merged in pairs, with their places. A run is a power of two
// from [SortStrip]. A binary search finds where in each run the strip begins.
//
//accel:elementwise uniform=width,run,descending
func MergeRuns[T sorted](strip kernel.Index, values []T, indices []int64, x []T, places []int64, width, run int, descending bool) {
	strips := (width + SortStrip - 1) / SortStrip
	row, within := int(strip)/strips*width, int(strip)%strips*SortStrip
	first, before := row+within, within&(2*run-1)
	left := first - before
	right := min(left+run, row+width)
	end := min(right+run, row+width)

	// Of the results before the strip, low come from the left run.
	low, high := max(before-(end-right), 0), min(before, right-left)
	for low < high {
		middle := (low + high) >> 1
		if Precedes(descending, x[left+middle], 0, x[right+before-1-middle], 1) {
			low = middle + 1
		} else {
			high = middle
		}
	}
	merge(values, indices, x, places, first, min(first+SortStrip, end), left+low, right, right+before-low, end, descending)
}
