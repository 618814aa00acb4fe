package drivertest

import (
	"unsafe"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/ops/accuracy"
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/kernel"
)

func convertOnHost(to dtype.DType, dst []byte, from dtype.DType, src []byte) {
	if n := to.Count(len(dst)); n > 0 {
		args := []kernel.Value{{Data: unsafe.Pointer(&dst[0]), Len: n}, {Data: unsafe.Pointer(&src[0]), Len: n}}
		kernels.Conversion(to, from).Run(&kernel.Frame{Args: args, End: n})
	}
}

// encode converts values as a cast does, and returns their bytes.
func encode[T float64 | int64](element dtype.DType, values []T) []byte {
	data := bytesOf(make([]int64, len(values)))[:len(values)*element.Size()] // aligned for any type
	convertOnHost(element, data, dtype.Of[T](), bytesOf(values))
	return data
}

func decode[T float64 | int64](element dtype.DType, data []byte) []T {
	values := make([]T, element.Count(len(data)))
	convertOnHost(dtype.Of[T](), bytesOf(values), element, data)
	return values
}

func encodeValues(element dtype.DType, values []accuracy.Value) []byte {
	if element.IsFloat() {
		return encode(element, mapped(values, accuracy.Value.Float64))
	}
	return encode(element, mapped(values, accuracy.Value.Int64))
}

func decodeValues(element dtype.DType, data []byte) []accuracy.Value {
	if element.IsFloat() {
		return mapped(decode[float64](element, data), accuracy.Float)
	}
	return mapped(decode[int64](element, data), accuracy.Integer)
}

func mapped[From, To any](values []From, f func(From) To) []To {
	results := make([]To, len(values))
	for i, value := range values {
		results[i] = f(value)
	}
	return results
}
