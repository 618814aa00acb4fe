// Package layout is the arithmetic of shapes and strides. Strides count elements.
// No function here keeps a slice, so callers' arrays can stay on the stack.
package layout

import (
	"fmt"
	"math/bits"
	"strconv"

	"github.com/accel/accel/driver"
)

// MaxCount bounds the elements of an array, so that its bytes fit in an int.
const MaxCount = 1 << 59

// Format returns the dimensions as "[2 3]".
func Format(dims []int) string {
	text := []byte{'['}
	for i, n := range dims {
		if i > 0 {
			text = append(text, ' ')
		}
		text = strconv.AppendInt(text, int64(n), 10)
	}
	return string(append(text, ']'))
}

// Count returns the elements in a shape, or why it is not a valid one.
func Count(shape []int) (int, error) {
	if len(shape) > driver.MaxRank {
		return 0, fmt.Errorf("shape %s has more than %d dimensions", Format(shape), driver.MaxRank)
	}
	// An empty shape is bounded too, since its strides multiply the rest.
	count, empty := uint64(1), false
	for _, n := range shape {
		if n < 0 {
			return 0, fmt.Errorf("shape %s has a negative dimension", Format(shape))
		}
		high, low := bits.Mul64(count, uint64(max(n, 1)))
		if high != 0 || low > MaxCount {
			return 0, fmt.Errorf("shape %s has too many elements to count", Format(shape))
		}
		count, empty = low, empty || n == 0
	}
	if empty {
		return 0, nil
	}
	return int(count), nil
}

// Product is [Count] for a shape that is known to be valid.
func Product(shape []int) int {
	count := 1
	for _, n := range shape {
		count *= n
	}
	return count
}

// SetContiguous sets the strides of a row-major array.
func SetContiguous(strides, shape []int) {
	step := 1
	for d := len(shape) - 1; d >= 0; d-- {
		strides[d], step = step, step*max(shape[d], 1)
	}
}

// IsContiguous reports whether the elements lie side by side in row-major order.
func IsContiguous(shape, strides []int) bool {
	step, contiguous := 1, true
	for d := len(shape) - 1; d >= 0; d-- {
		contiguous = contiguous && (shape[d] == 1 || strides[d] == step)
		step *= shape[d]
	}
	return contiguous || step == 0
}

// Extent returns the elements from an array's first to its last, or -1 if a
// stride is negative or they exceed MaxCount. The shape is valid.
func Extent(shape, strides []int) int {
	if Product(shape) == 0 {
		return 0
	}
	extent := uint64(1)
	for d, n := range shape {
		high, low := bits.Mul64(uint64(n-1), uint64(strides[d]))
		extent += low
		if strides[d] < 0 || high != 0 || low > MaxCount || extent > MaxCount {
			return -1
		}
	}
	return int(extent)
}

// Broadcast sets to the strides that repeat an array over the target shape, by
// NumPy's rules, and reports whether those allow it.
func Broadcast(to, target, shape, strides []int) bool {
	added := len(target) - len(shape)
	if added < 0 {
		return false
	}
	clear(to[:len(target)])
	for d, n := range shape {
		if n != 1 {
			if n != target[added+d] {
				return false
			}
			to[added+d] = strides[d]
		}
	}
	return true
}

// MayAlias reports whether two indices might reach one element. It is exact for
// every array made by slicing, permuting and broadcasting a contiguous one.
func MayAlias(shape, strides []int) bool {
	for d, n := range shape {
		below := 0 // how far the dimensions with smaller steps reach
		for other, m := range shape {
			if other != d && strides[other] <= strides[d] {
				below += (m - 1) * strides[other]
			}
		}
		if n > 1 && strides[d] <= below {
			return true
		}
	}
	return false
}

// Merge joins the neighbouring dimensions that every array steps through evenly,
// and drops those of size 1. It rewrites shape and each of strides in place, and
// returns how many dimensions are left.
func Merge(shape []int, strides [][]int) int {
	rank := 0
	for d, n := range shape {
		if n == 1 {
			continue
		}
		joins := rank > 0
		for _, s := range strides {
			joins = joins && s[rank-1] == s[d]*n
		}
		if joins {
			shape[rank-1] *= n
		} else {
			shape[rank] = n
			rank++
		}
		for _, s := range strides {
			s[rank-1] = s[d]
		}
	}
	return rank
}
