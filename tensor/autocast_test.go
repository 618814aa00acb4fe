package tensor_test

import (
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/tensor"
)

func TestAutocastPolicies(t *testing.T) {
	for _, low := range []dtype.DType{dtype.F16, dtype.BF16} {
		do(t, func(s *tensor.Scope) {
			full, half, double, whole := count(s, dtype.F32, 2, 2), count(s, low, 2, 2), count(s, dtype.F64, 2, 2), count(s, dtype.I64, 2, 2)
			s.Autocast(low, func(s *tensor.Scope) {
				for name, c := range map[string]struct {
					result *tensor.Tensor
					want   dtype.DType
				}{
					"MatMul":          {s.MatMul(full, half.T()), low},
					"Conv1D":          {s.Conv1D(full, full.Unsqueeze(2), full.Select(0, 0), tensor.ConvOptions{}), low},
					"Conv2D":          {s.Conv2D(full.Unsqueeze(2), full.Unsqueeze(2).Unsqueeze(2), nil, tensor.Conv2DOptions{}), low},
					"BatchNorm":       {s.BatchNorm(s.Cast(full, low), full.Select(0, 0), full.Select(0, 0), nil, nil, 0), low},
					"Attention":       {s.Attention(full, half, full, tensor.AttentionOptions{}), low},
					"Exp":             {s.Exp(half), dtype.F32},
					"Pow":             {s.Pow(half, tensor.Scalar(2)), dtype.F32},
					"Sum":             {s.Sum(half), dtype.F32},
					"Softmax":         {s.Softmax(half, 1), dtype.F32},
					"LayerNorm":       {s.LayerNorm(half, full.Select(0, 0), nil, 1e-5), dtype.F32},
					"RMSNorm":         {s.RMSNorm(half, nil, 1e-5), dtype.F32},
					"MSEBackward":     {s.MSEBackward(tensor.Scalar(1), half, full), dtype.F32},
					"Add of halves":   {s.Add(half, half), low},
					"Add of a mix":    {s.Add(half, full), dtype.F32},
					"Concat of a mix": {s.Concat(0, half, full), dtype.F32},
					"Less of a mix":   {s.Less(half, full), dtype.Bool},
					"ReLU":            {s.ReLU(half), low},
					"F64":             {s.MatMul(double, double), dtype.F64},
					"integers":        {s.Sum(whole), dtype.I64},
					"Into":            {s.Into(s.Empty(dtype.F32, 2, 2)).MatMul(full, full), dtype.F32},
				} {
					OK(t, s.Err())
					if c.result.DType() != c.want {
						t.Errorf("%s under %s gives %s", name, low, c.result)
					}
				}
			})
		})
	}
}

func TestAutocastNestsAndEnds(t *testing.T) {
	do(t, func(s *tensor.Scope) {
		x := tensor.Upload(s, []float32{257}, 1, 1) // F16 holds it, and BF16 does not
		one := s.Full(dtype.F32, 1, 1, 1)
		s.Autocast(dtype.BF16, func(s *tensor.Scope) {
			s.Do(func(s *tensor.Scope) { want(t, s, s.MatMul(x, one), "bf16[1 1]", 256) })
			s.Autocast(dtype.F16, func(s *tensor.Scope) { want(t, s, s.MatMul(x, one), "f16[1 1]", 257) })
			s.WithoutAutocast(func(s *tensor.Scope) { want(t, s, s.MatMul(x, one), "f32[1 1]", 257) })
			s.Copy(one, tensor.Scalar(2)) // no stale cast of it is used
			want(t, s, s.MatMul(x, one), "bf16[1 1]", 512)
		})
		want(t, s, s.MatMul(x, one), "f32[1 1]", 514)
	})
	Fails(t, tensor.Do(stream, func(s *tensor.Scope) { s.Autocast(dtype.F32, func(*tensor.Scope) {}) }), accel.ErrInvalid, "Autocast", "f32")
}
