package tensor_test

import (
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/tensor"
)

func TestMistakesWithWeightsAndCachesAreNamed(t *testing.T) {
	type S = *tensor.Scope
	floats := func(s S, shape ...int) *tensor.Tensor { return s.Zeros(dtype.F32, shape...) }
	ints := func(s S, shape ...int) *tensor.Tensor { return s.Zeros(dtype.I64, shape...) }
	attend := func(s S, options tensor.AttentionOptions) {
		s.Attention(floats(s, 2, 1, 1, 4), floats(s, 2, 1, 8, 4), floats(s, 2, 1, 8, 4), options)
	}
	for text, call := range map[string]func(S){
		"Q4_K has blocks of 256":             func(s S) { s.Quantize(floats(s, 2, 64), tensor.Q4_K) },
		"Quantization(9) is not":             func(s S) { s.Quantize(floats(s, 2, 64), 9) },
		"f32[3 32] and Q8_0[2 64]":           func(s S) { s.Linear(floats(s, 3, 32), s.Quantize(floats(s, 2, 64), tensor.Q8_0), nil) },
		"the bias must have the shape [2]":   func(s S) { s.Linear(floats(s, 3, 4), floats(s, 2, 4), floats(s, 3)) },
		"f16[3 4] and bf16[4 2]":             func(s S) { s.MatMul(s.Zeros(dtype.F16, 3, 4), s.Zeros(dtype.BF16, 4, 2)) },
		"the table Q4_0[32] is not a matrix": func(s S) { s.Lookup(s.Quantize(floats(s, 32), tensor.Q4_0), ints(s, 1)) },
		"an even length":                     func(s S) { s.Rotary(floats(s, 2, 5), ints(s, 2), floats(s, 2), tensor.RotaryOptions{}) },
		"do not broadcast to the rows [2]":   func(s S) { s.Rotary(floats(s, 2, 4), ints(s, 3), floats(s, 2), tensor.RotaryOptions{}) },
		"the positions must be [2 3]":        func(s S) { s.WriteCache(floats(s, 2, 1, 8, 4), floats(s, 2, 1, 3, 4), ints(s, 3)) },
		"rows must be contiguous":            func(s S) { s.WriteCache(floats(s, 1, 1, 4, 8).T(), floats(s, 1, 1, 1, 4), ints(s, 1, 1)) },
		"the lengths must be integers":       func(s S) { attend(s, tensor.AttentionOptions{Lengths: floats(s, 2)}) },
		"to the sequences [2]":               func(s S) { attend(s, tensor.AttentionOptions{Lengths: ints(s, 3)}) },
		"Past is 1; it must be 0":            func(s S) { attend(s, tensor.AttentionOptions{Lengths: ints(s, 2), Causal: true, Past: 1}) },
	} {
		Fails(t, tensor.Do(stream, call), accel.ErrInvalid, text)
	}
}

func TestAPlaceBeyondACacheOrTableIsAFault(t *testing.T) {
	type S = *tensor.Scope
	cache := func(s S) *tensor.Tensor { return s.Zeros(dtype.F16, 1, 1, 8, 16) }
	row := func(s S) *tensor.Tensor { return s.Zeros(dtype.F32, 1, 1, 1, 16) }
	for _, call := range []func(S, *tensor.Tensor) *tensor.Tensor{
		func(s S, at *tensor.Tensor) *tensor.Tensor { return s.WriteCache(cache(s), row(s), at.Unsqueeze(0)) },
		func(s S, at *tensor.Tensor) *tensor.Tensor {
			return s.Attention(row(s), cache(s), cache(s), tensor.AttentionOptions{Lengths: at})
		},
		func(s S, at *tensor.Tensor) *tensor.Tensor {
			return s.Lookup(s.Quantize(s.Zeros(dtype.F32, 8, 32), tensor.Q5_0), at)
		},
	} {
		for _, place := range []int64{-1, 9} {
			do(t, func(s S) {
				Fails(t, ErrorOf(tensor.ReadBytes(ctx, stream, call(s, tensor.Upload(s, []int64{place})))), accel.ErrFault, "out of range")
				_ = stream.Synchronize(ctx) // which may report it again
			})
		}
	}
}

func TestKeysBeyondTheLengthMayHoldAnything(t *testing.T) {
	eachInstructionSet(t, func(t *testing.T, s *tensor.Scope) {
		for _, queries := range []int{1, 40} {
			cache := s.Full(dtype.F16, nan, 1, 1, 200, 16)
			s.Copy(cache.Slice(2, 0, 131), tensor.Scalar(2))
			options := tensor.AttentionOptions{Lengths: tensor.Upload(s, []int32{131}), Causal: true}
			want(t, s, s.Mean(s.Attention(s.Zeros(dtype.F32, 1, 1, queries, 16), cache, cache, options)), "f32[]", 2)
		}
	})
}

func TestWriteCacheKeepsTheOtherRowsInAGraph(t *testing.T) {
	do(t, func(s *tensor.Scope) {
		cache, at := s.Zeros(dtype.BF16, 1, 1, 4, 1), s.Zeros(dtype.I64, 1, 1)
		g := s.Capture(accel.GraphOptions{Fuse: true}, func(s *tensor.Scope) {
			s.Into(at).Add(at, tensor.Scalar(1))
			s.WriteCache(cache, s.Cast(at, dtype.F32).Reshape(1, 1, 1, 1), at)
		})
		defer g.Close()
		s.Replay(g)
		s.Replay(g)
		want(t, s, cache, "bf16[1 1 4 1]", 0, 1, 2, 0)
	})
}
