package kernel

import (
	"sync/atomic"
	"unsafe"
)

// The functions of this file change x[i] in one indivisible step, and return what it was. They do
// not order other accesses.

// AtomicAdd adds value. The order in which floats are added, and so their sum, varies between runs.
func AtomicAdd[T int32 | int64 | uint32 | uint64 | Float](x []T, i int, value T) T {
	return update(&x[i], func(old T) T { return old + value })
}

// AtomicMin lowers x[i] to value. As with min, a NaN wins.
func AtomicMin[T int32 | int64 | Float](x []T, i int, value T) T {
	return update(&x[i], func(old T) T { return min(old, value) })
}

// AtomicMax raises x[i] to value. As with max, a NaN wins.
func AtomicMax[T int32 | int64 | Float](x []T, i int, value T) T {
	return update(&x[i], func(old T) T { return max(old, value) })
}

// AtomicExchange stores value.
func AtomicExchange[T int32 | int64 | uint32 | uint64](x []T, i int, value T) T {
	return update(&x[i], func(T) T { return value })
}

// AtomicCompareExchange stores value if x[i] is expected.
func AtomicCompareExchange[T int32 | int64 | uint32 | uint64](x []T, i int, expected, value T) T {
	return update(&x[i], func(old T) T { return Select(old == expected, value, old) })
}

func update[T int32 | int64 | uint32 | uint64 | Float](p *T, change func(T) T) (old T) {
	for done := false; !done; {
		if unsafe.Sizeof(old) == 4 {
			word := (*uint32)(unsafe.Pointer(p))
			bits := (*uint32)(unsafe.Pointer(&old))
			*bits = atomic.LoadUint32(word)
			done = atomic.CompareAndSwapUint32(word, *bits, uint32(Bits(change(old))))
		} else {
			word := (*uint64)(unsafe.Pointer(p))
			bits := atomic.LoadUint64(word)
			old = wrap[T](bits)
			done = atomic.CompareAndSwapUint64(word, bits, Bits(change(old)))
		}
	}
	return old
}
