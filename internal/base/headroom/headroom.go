// Package headroom tells whether the heap can grow. Go ends the process when the system refuses it memory, as under
// ulimit -v or -d, so a reader whose input decides what it allocates asks here first.
package headroom

import (
	"errors"
	"slices"
	"unsafe"
)

// Small is a number of bytes that is not worth asking about.
const Small = 2 << 20

// margin is for the small allocations until the next check, for which the heap grows by aligned arenas of 64 MiB.
const margin = 192 << 20

// ErrExhausted is the error of [Check].
var ErrExhausted = errors.New("reading it needs more memory than the limit on this process allows")

// Check fails unless the system would now map count values of type T, and a margin. It reserves nothing.
func Check[T any](count int) error {
	var value T
	if !canMap(count*int(unsafe.Sizeof(value)) + margin) {
		return ErrExhausted
	}
	return nil
}

// Grow is [slices.Grow] after a [Check], unless the slice is small. A large one doubles, since the addresses of
// the arrays that it leaves behind still count against the limit.
func Grow[T any](s []T, n int) ([]T, error) {
	var value T
	switch {
	case n <= cap(s)-len(s):
		return s, nil
	case (len(s)+n)*int(unsafe.Sizeof(value)) <= Small:
		return slices.Grow(s, n), nil
	}
	capacity := max(len(s)+n, 2*len(s))
	if err := Check[T](capacity); err != nil {
		return nil, err
	}
	return append(make([]T, 0, capacity), s...), nil
}
