package kernels

import "github.com/accel/accel/kernel"

// FlagOverflow sets flag[0] to 1 if x is infinite or NaN.
//
//accel:elementwise
func FlagOverflow[T kernel.Float](x T, flag []int32) {
	if kernel.IsNaN(x) || kernel.Abs(x) == kernel.Inf[T]() {
		kernel.AtomicMax(flag, 0, 1)
	}
}

// JoinOverflows gives whether any of the flags is set, and adds that to found, which it first
// clears if asked. It clears the flags.
//
//accel:elementwise uniform=afresh
func JoinOverflows(found *int32, flags []int32, afresh bool) int32 {
	var joined int32
	for i := range flags {
		joined = max(joined, flags[i])
		flags[i] = 0
	}
	*found = max(kernel.Select(afresh, 0, *found), joined)
	return joined
}

// UpdateScale backs the scale off after an overflow, and grows it after interval clean steps in a
// row, unless that would make it infinite.
//
//accel:elementwise uniform=growth,backoff,interval
func UpdateScale[T kernel.Float](scale *float32, clean *int32, found int32, growth, backoff T, interval int32) {
	switch {
	case found != 0:
		*scale = float32(T(*scale) * backoff)
		*clean = 0
	case *clean+1 >= interval:
		if grown := float32(T(*scale) * growth); grown < kernel.Inf[float32]() {
			*scale = grown
		}
		*clean = 0
	default:
		*clean++
	}
}
