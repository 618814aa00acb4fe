package drivertest

import (
	"math"
	"unsafe"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/ops/accuracy"
	"github.com/accel/accel/kernel"
)

// isGoResult reports whether got is the very f64 that k's Go loop leaves in a parameter, given one element's arguments.
// Go's own Exp, Log, Sin, Cos and Pow miss the bounds for f64, so a device that runs those loops is excused that much.
func isGoResult(k *kernel.Kernel, args []accuracy.Value, param int, got accuracy.Value) bool {
	if k.Params()[param].DType != dtype.F64 {
		return false
	}
	words := make([]int64, len(args))
	frame := &kernel.Frame{End: 1, Count: 1}
	for i, p := range k.Params() {
		copy(bytesOf(words[i:i+1]), encodeValues(p.DType, args[i:i+1]))
		frame.Args = append(frame.Args, kernel.Value{Data: unsafe.Pointer(&words[i]), Len: 1, Bits: uint64(words[i])})
	}
	k.Run(frame)
	return uint64(words[param]) == math.Float64bits(got.Float64())
}
