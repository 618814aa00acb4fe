package tensor_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/base/numeric"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/kernel"
	"github.com/accel/accel/tensor"
)

// PyTorch has few operations for the unsigned types, so the ends of each range are held against Go.
func TestSizedIntegersAgreeWithGo(t *testing.T) {
	eachInstructionSet(t, func(t *testing.T, s *tensor.Scope) {
		checkIntegers[int8](t, s)
		checkIntegers[int16](t, s)
		checkIntegers[uint16](t, s)
		checkIntegers[uint32](t, s)
		checkIntegers[uint64](t, s)
	})
}

func ends[T kernel.AnyInteger]() []T {
	lowest, highest := numeric.Range(dtype.Of[T]())
	return []T{7, T(highest), 1, T(lowest) + 1, T(highest/2 + 1), T(lowest), T(highest / 2), ^T(2), 0}
}

func holds[T dtype.AnyElement](t *testing.T, s *tensor.Scope, what string, x *tensor.Tensor, want ...T) {
	t.Helper()
	OK(t, s.Err())
	Near(t, Must(tensor.Read[T](ctx, s.Stream(), x)), want, 0, 0, what+" giving "+x.String())
}

func each[From, To any](values []From, f func(From) To) (results []To) {
	for _, value := range values {
		results = append(results, f(value))
	}
	return results
}

func checkIntegers[T kernel.AnyInteger](t *testing.T, s *tensor.Scope) {
	element, a := dtype.Of[T](), ends[T]()
	x, top := tensor.Upload(s, a), slices.Max(a)
	for _, b := range a[:len(a)-1] {
		for _, y := range []*tensor.Tensor{tensor.Scalar(b), tensor.Upload(s, []T{b})} {
			holds(t, s, "Add", s.Add(x, y), each(a, func(a T) T { return a + b })...)
			holds(t, s, "Sub", s.Sub(y, x), each(a, func(a T) T { return b - a })...)
			holds(t, s, "Mul", s.Mul(x, y), each(a, func(a T) T { return a * b })...)
			holds(t, s, "Maximum", s.Maximum(x, y), each(a, func(a T) T { return max(a, b) })...)
			holds(t, s, "Less", s.Less(x, y), each(a, func(a T) bool { return a < b })...)
			holds(t, s, "Where", s.Where(s.Equal(x, y), tensor.Scalar(top), x), each(a, func(a T) T {
				if a == b {
					return top
				}
				return a
			})...)
			holds(t, s, "Copy", s.Copy(s.Empty(element, 2), y), b, b)
			if b != 0 {
				holds(t, s, "Div", s.Div(x, y), each(a, func(a T) T { return a / b })...)
			}
		}
	}
	holds(t, s, "Abs", s.Abs(x), each(a, kernel.Abs[T])...)
	holds(t, s, "Max", s.Max(x), top)
	holds(t, s, "Min", s.Min(x), slices.Min(a))
	holds(t, s, "ArgMax", s.ArgMax(x, 0), int64(1))
	largest, _ := s.TopK(x, 0, 1)
	holds(t, s, "TopK", largest, top)
	sorted, _ := s.Sort(x, 0, false)
	holds(t, s, "Sort", sorted, slices.Sorted(slices.Values(a))...)

	var sum int64
	var dot T
	for _, term := range a {
		sum += int64(term)
		dot += term * term
	}
	holds(t, s, "Sum", s.Sum(x), sum)
	holds(t, s, "MatMul", s.MatMul(x, x), dot)
	holds(t, s, "ScatterAdd", s.ScatterAdd(s.Zeros(element, 1), 0, s.Zeros(dtype.I64, len(a)), x), T(sum))
	middle := a[4] // has only its highest bit set, or its next if it is signed
	holds(t, s, "Pad", s.Pad(x.Slice(0, 1, 2), 0, tensor.Padding{After: 1, Value: float64(middle)}), top, middle)
	holds(t, s, "Arange", s.Arange(element, float64(middle), 1, 2), middle, middle+1)
	holds(t, s, "Arange downwards", s.Arange(element, 6, -3, 3), T(6), 3, 0)

	checkCasts[T, int8](t, s)
	checkCasts[T, uint8](t, s)
	checkCasts[T, int16](t, s)
	checkCasts[T, uint16](t, s)
	checkCasts[T, int32](t, s)
	checkCasts[T, uint32](t, s)
	checkCasts[T, int64](t, s)
	checkCasts[T, uint64](t, s)
	checkCasts[T, bool](t, s)
	checkCasts[T, float32](t, s)
	checkCasts[T, float64](t, s)
	checkCasts[T, dtype.Float16](t, s)
	checkCasts[T, dtype.BFloat16](t, s)
}

// checkCasts goes both ways.
func checkCasts[T kernel.AnyInteger, Other dtype.AnyElement](t *testing.T, s *tensor.Scope) {
	what := fmt.Sprint("Cast between ", dtype.Of[T](), " and ", dtype.Of[Other]())
	holds(t, s, what, s.Cast(tensor.Upload(s, ends[T]()), dtype.Of[Other]()), each(ends[T](), kernel.Convert[Other, T])...)
	others := each(append(ends[int64](), -200, 200, 256, 40000, -40000, 3e9), kernel.Convert[Other, int64])
	holds(t, s, what, s.Cast(tensor.Upload(s, others), dtype.Of[T]()), each(others, kernel.Convert[T, Other])...)
}

func TestAScalarMustFitTheTypeAndNotItsTwin(t *testing.T) {
	for text, call := range map[string]func(*tensor.Scope){
		"128 does not fit i8":   func(s *tensor.Scope) { s.Add(s.Zeros(dtype.I8, 1), tensor.Scalar(128)) },
		"-1 does not fit u16":   func(s *tensor.Scope) { s.Full(dtype.U16, -1, 1) },
		"0.5 does not fit u32":  func(s *tensor.Scope) { s.Equal(s.Zeros(dtype.U32, 1), tensor.Scalar(0.5)) },
		"NaN does not fit u32":  func(s *tensor.Scope) { s.Full(dtype.U32, nan, 1) },
		"e+19 does not fit u64": func(s *tensor.Scope) { s.Arange(dtype.U64, 0x1p64, 1, 1) },
		"-2 does not fit u64":   func(s *tensor.Scope) { s.Pad(s.Zeros(dtype.U64, 1), 0, tensor.Padding{After: 1, Value: -2}) },
	} {
		Fails(t, tensor.Do(stream, call), accel.ErrInvalid, text)
	}
}

func TestFusionKeepsTheSignsOfTwins(t *testing.T) {
	do(t, func(s *tensor.Scope) {
		x, out := tensor.Upload(s, []uint32{1, 1 << 31, 4e9}), s.Empty(dtype.U32, 3)
		graph := s.Capture(accel.GraphOptions{Fuse: true}, func(s *tensor.Scope) {
			s.Into(out).Add(s.Div(s.Add(x, tensor.Scalar(1)), tensor.Scalar(2)), x)
		})
		OK(t, s.Err())
		defer graph.Close()
		s.Replay(graph)
		holds[uint32](t, s, "the graph", out, 2, 3<<30, 6e9-1<<32)
	})
}
