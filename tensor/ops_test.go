package tensor_test

import (
	"math"
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/backend/sim"
	"github.com/accel/accel/dtype"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/tensor"
)

var nan, inf = math.NaN(), math.Inf(1)

func TestArithmeticAndLogic(t *testing.T) {
	do(t, func(s *tensor.Scope) {
		a, b := count(s, dtype.F32, 2, 1), tensor.Upload(s, []float32{-1, 1, 4})
		want(t, s, s.Add(a, b), "f32[2 3]", -1, 1, 4, 0, 2, 5)
		want(t, s, s.Sub(tensor.Scalar(1), b), "f32[3]", 2, 0, -3)
		want(t, s, s.Div(b, a), "f32[2 3]", -inf, inf, inf, -1, 1, 4)
		want(t, s, s.Pow(b, tensor.Scalar(0.5)), "f32[3]", nan, 1, 2)
		want(t, s, s.Maximum(s.Sqrt(b), tensor.Scalar(1.5)), "f32[3]", nan, 1.5, 2)
		want(t, s, s.Minimum(a, b), "f32[2 3]", -1, 0, 0, -1, 1, 1)
		want(t, s, s.Clamp(b, tensor.Scalar(0), tensor.Scalar(2)), "f32[3]", 0, 1, 2)
		want(t, s, s.Mul(s.Cast(b, dtype.BF16), tensor.Scalar(1.001)), "bf16[3]", -1, 1, 4)
		want(t, s, s.Div(s.Cast(b, dtype.I32), tensor.Scalar(-3)), "i32[3]", 0, 0, -1)
		want(t, s, s.Sub(count(s, dtype.U8, 2), tensor.Scalar(1)), "u8[2]", 255, 0)
		want(t, s, s.Add(tensor.Scalar(1), tensor.Scalar(0.5)), "f32[]", 1.5)
		want(t, s, s.Add(s.Empty(dtype.F32, 0, 3), b), "f32[0 3]")

		want(t, s, s.Equal(s.Full(dtype.F16, 0.1), tensor.Scalar(0.1)), "bool[]", 1)
		one := tensor.Scalar(1)
		want(t, s, s.Less(b, one), "bool[3]", 1, 0, 0)
		want(t, s, s.Greater(b, one), "bool[3]", 0, 0, 1)
		want(t, s, s.And(s.LessEqual(b, one), s.GreaterEqual(b, one)), "bool[3]", 0, 1, 0)
		want(t, s, s.Or(s.Not(s.NotEqual(b, one)), s.Equal(b, tensor.Scalar(4))), "bool[3]", 0, 1, 1)
		want(t, s, s.Where(s.Greater(a, tensor.Scalar(0)), b, tensor.Scalar(9)), "f32[2 3]", 9, 9, 9, -1, 1, 4)
	})
}

func TestCastsSaturate(t *testing.T) {
	do(t, func(s *tensor.Scope) {
		x := tensor.Upload(s, []float64{-1.9, 300.7, nan, -inf, 1e30, 0})
		want(t, s, s.Cast(x, dtype.U8), "u8[6]", 0, 255, 0, 0, 255, 0)
		want(t, s, s.Cast(x, dtype.I32), "i32[6]", -1, 300, 0, math.MinInt32, math.MaxInt32, 0)
		want(t, s, s.Cast(x, dtype.I64), "i64[6]", -1, 300, 0, math.MinInt64, math.MaxInt64, 0)
		want(t, s, s.Cast(x, dtype.Bool), "bool[6]", 1, 1, 1, 1, 1, 0)
		want(t, s, s.Cast(s.Cast(x, dtype.I32), dtype.U8), "u8[6]", 255, 44, 0, 0, 255, 0)
	})
}

// The vector code is held to its relative error, over the whole of each function's range.
func TestFunctionsAgainstPackageMath(t *testing.T) {
	sigmoid := func(x float64) float64 { return 1 / (1 + math.Exp(-x)) }
	functions := map[string]struct {
		op    func(tensor.Ops, *tensor.Tensor) *tensor.Tensor
		exact func(float64) float64
		ulps  float64
	}{
		"Exp": {tensor.Ops.Exp, math.Exp, 3}, "Log": {tensor.Ops.Log, math.Log, 4}, "Log1p": {tensor.Ops.Log1p, math.Log1p, 1},
		"Sin": {tensor.Ops.Sin, math.Sin, 1}, "Cos": {tensor.Ops.Cos, math.Cos, 1}, "Erf": {tensor.Ops.Erf, math.Erf, 1},
		"Floor": {tensor.Ops.Floor, math.Floor, 0}, "Ceil": {tensor.Ops.Ceil, math.Ceil, 0}, "Round": {tensor.Ops.Round, math.RoundToEven, 0},
		"Abs": {tensor.Ops.Abs, math.Abs, 0}, "Tanh": {tensor.Ops.Tanh, math.Tanh, 4}, "Sigmoid": {tensor.Ops.Sigmoid, sigmoid, 4},
		"Neg":      {tensor.Ops.Neg, func(x float64) float64 { return -x }, 0},
		"ReLU":     {tensor.Ops.ReLU, func(x float64) float64 { return max(x, 0) }, 0},
		"Rsqrt":    {tensor.Ops.Rsqrt, func(x float64) float64 { return 1 / math.Sqrt(x) }, 2},
		"SiLU":     {tensor.Ops.SiLU, func(x float64) float64 { return x * sigmoid(x) }, 5},
		"Softplus": {tensor.Ops.Softplus, func(x float64) float64 { return math.Log1p(math.Exp(x)) }, 3},
		// Far to the left these two amplify the rounding of x².
		"GELU": {tensor.Ops.GELU, func(x float64) float64 { return x / 2 * math.Erfc(-x/math.Sqrt2) }, 200},
		"GELUTanh": {tensor.Ops.GELUTanh, func(x float64) float64 {
			return x * sigmoid(2*math.Sqrt(2/math.Pi)*(x+0.044715*x*x*x))
		}, 200},
	}
	var inputs []float32
	for x := 1e-42; x < 85; x *= 1.013 {
		inputs = append(inputs, float32(x), float32(-x))
	}
	eachInstructionSet(t, func(t *testing.T, s *tensor.Scope) {
		x := tensor.Upload(s, inputs)
		for name, f := range functions {
			for i, got := range values(t, s, f.op(s.Ops, x)) {
				exact := f.exact(float64(inputs[i]))
				if !(math.Abs(got-exact) <= f.ulps*0x1p-23*math.Abs(exact)+1e-36) && !(math.IsNaN(got) && math.IsNaN(exact)) {
					t.Fatalf("%s(%v) is %v, want %v", name, inputs[i], got, exact)
				}
			}
		}
	})
}

func TestReductions(t *testing.T) {
	do(t, func(s *tensor.Scope) {
		x := count(s, dtype.F32, 2, 3, 2)
		want(t, s, s.Sum(x), "f32[]", 66)
		want(t, s, s.Sum(x, 0, -1), "f32[3]", 14, 22, 30)
		want(t, s, s.Mean(x, 2, 1), "f32[2]", 2.5, 8.5)
		want(t, s, s.Max(x.T(), 1), "f32[2 3]", 1, 3, 5, 7, 9, 11)
		want(t, s, s.Prod(x, -1), "f32[2 3]", 0, 6, 20, 42, 72, 110)
		want(t, s, s.Sum(s.Full(dtype.U8, 200, 3)), "i64[]", 600)
		want(t, s, s.Sum(s.Full(dtype.BF16, 1, 4096)), "bf16[]", 4096)
		want(t, s, s.Min(s.Greater(x, tensor.Scalar(0)), 1, 2), "bool[2]", 0, 1)

		odd := tensor.Upload(s, []float32{3, 7, 7, 1, float32(nan), float32(nan), 2, 2, 2}, 3, 3)
		want(t, s, s.Max(odd, 1), "f32[3]", 7, nan, 2)
		want(t, s, s.ArgMax(odd, 1), "i64[3]", 1, 1, 0)
		want(t, s, s.ArgMin(odd, 0), "i64[3]", 1, 1, 1)

		empty := s.Empty(dtype.F32, 2, 0)
		want(t, s, s.Sum(empty, 1), "f32[2]", 0, 0)
		want(t, s, s.Prod(empty), "f32[]", 1)
		want(t, s, s.Mean(empty), "f32[]", nan)
		want(t, s, s.Max(empty, 0), "f32[0]")
	})
}

func TestMatMulShapes(t *testing.T) {
	do(t, func(s *tensor.Scope) {
		v, m := count(s, dtype.F32, 2), count(s, dtype.F32, 2, 2)
		want(t, s, s.MatMul(v, v), "f32[]", 1)
		want(t, s, s.MatMul(v, m), "f32[2]", 2, 3)
		want(t, s, s.MatMul(m, v), "f32[2]", 1, 3)
		want(t, s, s.MatMul(count(s, dtype.F32, 2, 1, 2), m), "f32[2 1 2]", 2, 3, 6, 11)
		want(t, s, s.MatMul(m.T(), count(s, dtype.F32, 2, 2, 1)), "f32[2 2 1]", 2, 3, 6, 11)
		want(t, s, s.MatMul(count(s, dtype.I32, 2, 1, 1, 2), count(s, dtype.I32, 3, 2, 1)), "i32[2 3 1 1]", 1, 3, 5, 3, 13, 23)
		want(t, s, s.MatMul(v.Expand(2, 2), v.Unsqueeze(1).Expand(2, 3)), "f32[2 3]", 1, 1, 1, 1, 1, 1)
		want(t, s, s.MatMul(s.Empty(dtype.F32, 2, 0), s.Empty(dtype.F32, 0, 1)), "f32[2 1]", 0, 0)
	})
}

func TestIntoTakesViewsAndItsOwnOperands(t *testing.T) {
	do(t, func(s *tensor.Scope) {
		x := count(s, dtype.F32, 2, 2)
		want(t, s, s.Into(x).Add(x, x.T()), "f32[2 2]", 0, 3, 3, 6)
		want(t, s, s.Into(x).MatMul(x, x), "f32[2 2]", 9, 18, 18, 45)
		s.Into(x.Select(1, 0)).Sum(x, 0)
		want(t, s, x, "f32[2 2]", 27, 18, 63, 45)
		want(t, s, s.Into(x).Softmax(s.Sub(x, x), 0), "f32[2 2]", 0.5, 0.5, 0.5, 0.5)

		line := count(s, dtype.I64, 5)
		s.Copy(line.Slice(0, 1, 5), line.Slice(0, 0, 4))
		want(t, s, line, "i64[5]", 0, 0, 1, 2, 3)
		OK(t, tensor.Write(stream, line.SliceStep(0, 0, 5, 4), []int64{8, 9}))
		want(t, s, line, "i64[5]", 8, 0, 1, 2, 9)
		want(t, s, s.Gather(count(s, dtype.F32, 3, 2), 1, s.Full(dtype.U8, 1, 2, 1)), "f32[2 1]", 1, 3)
	})
}

func TestPinnedAndOtherDevices(t *testing.T) {
	machine := accel.NewAccelerator(sim.New(sim.Config{}))
	far := Must(machine.Device(1)).DefaultStream()
	do(t, func(s *tensor.Scope) {
		x := count(s, dtype.F32, 2, 3)
		pinned := Must(tensor.Pin(ctx, stream, x.T()))
		defer pinned.Free()
		if !pinned.Slice(0, 1, 2).IsPinned() || x.IsPinned() || pinned.Device() != nil || x.OnAccelerator(machine) || !x.OnAccelerator(stream.Device().Accelerator()) {
			t.Error("a tensor is wrong about where it is")
		}
		OK(t, tensor.Do(far, func(there *tensor.Scope) {
			y := there.Cast(pinned.T(), dtype.I32)
			want(t, there, y, "i32[2 3]", 0, 1, 2, 3, 4, 5)
			there.Copy(x, there.Neg(y).Select(0, 1))
		}))
		want(t, s, x, "f32[2 3]", -3, -4, -5, -3, -4, -5)
	})
}
