// Package numeric derives facts about element types from dtype's table, so that no other package has to list the types.
package numeric

import (
	"math"
	"strings"

	"github.com/accel/accel/dtype"
)

// signed has an entry for every value of a DType. The name of a signed integer starts with i, and of an unsigned one with u.
var signed = func() (signed [math.MaxUint8 + 1]bool) {
	for _, d := range dtype.All() {
		signed[d] = d.IsInteger() && strings.HasPrefix(d.String(), "i")
	}
	return signed
}()

// IsSigned reports whether d is a signed integer.
func IsSigned(d dtype.DType) bool { return signed[d] }

// Range returns the least and greatest values of an integer type, 0 and 1 for Bool, and zeros for any other type.
func Range(d dtype.DType) (lowest int64, highest uint64) {
	unused := 64 - 8*d.Size()
	switch {
	case IsSigned(d):
		return math.MinInt64 >> unused, math.MaxInt64 >> unused
	case d.IsInteger():
		return 0, math.MaxUint64 >> unused
	case d == dtype.Bool:
		return 0, 1
	}
	return 0, 0
}

// Fits reports whether x lies in the [Range] of d.
func Fits(d dtype.DType, x int64) bool {
	lowest, highest := Range(d)
	if x < 0 {
		return x >= lowest
	}
	return uint64(x) <= highest
}

// Extend returns the value of a signed integer of type d from its bits as they lie in memory.
func Extend(d dtype.DType, bits uint64) int64 {
	unused := 64 - 8*d.Size()
	return int64(bits<<unused) >> unused
}

// Truncate returns the bits of x, wrapped to the integer type d, as they lie in memory.
func Truncate(d dtype.DType, x int64) uint64 {
	return uint64(x) & (math.MaxUint64 >> (64 - 8*d.Size()))
}
