package kernel

import "math/bits"

// The functions of this file combine x[0] to x[g.Size-1], a value for each item of a group. A kernel calls them between
// its phases. Their order is fixed, so a sum of floats has the same bits on every device.

// GroupSum returns the sum. It adds the upper half of the values to the lower half until one is left, as if their
// number were a power of two.
func GroupSum[T AnyNumber](g Group, x []T) T {
	return combineHalves(x[:g.Size:len(x)], 0, 1, func(a, b T) T { return a + b })
}

// GroupMin returns the least, or a NaN if there is one.
func GroupMin[T AnyNumber](g Group, x []T) T {
	return combineHalves(x[:g.Size:len(x)], 0, 1, func(a, b T) T { return min(a, b) })
}

// GroupMax returns the greatest, or a NaN if there is one.
func GroupMax[T AnyNumber](g Group, x []T) T {
	return combineHalves(x[:g.Size:len(x)], 0, 1, func(a, b T) T { return max(a, b) })
}

// combineHalves combines x[first], x[first+step] and so on.
func combineHalves[T AnyNumber](x []T, first, step int, combine func(a, b T) T) T {
	if first+step >= len(x) {
		return x[first]
	}
	return combine(combineHalves(x, first, 2*step, combine), combineHalves(x, first+step, 2*step, combine))
}

// GroupScan replaces each value by the sum of those up to and including it, and returns the last. Within each run of 32
// it adds the value 1 place back, then 2, 4, 8 and 16 places back. Then it adds the last sum of the run before.
func GroupScan[T AnyNumber](g Group, x []T) T {
	const run = 32
	x = x[:g.Size:len(x)]
	for start := 0; start < len(x); start += run {
		part := x[start:min(start+run, len(x))]
		for step := range bits.Len(run - 1) {
			for i, distance := len(part)-1, 1<<step; i >= distance; i-- {
				part[i] += part[i-distance]
			}
		}
		for i := 0; start > 0 && i < len(part); i++ {
			part[i] += x[start-1]
		}
	}
	return x[len(x)-1]
}
