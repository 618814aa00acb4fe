package drivertest

import (
	"fmt"
	"slices"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/ops/testkernels"
	"github.com/accel/accel/tensor"
)

var kernelCases = []testCase{
	{"kernel/group", func(t *trial) {
		want := make([]int32, 64*37)
		for i := range want {
			want[i] = int32(i)
		}
		b := upload(t, t.s, want)
		t.ok(t.s.Launch(testkernels.ReverseKernel, []int{37}, accel.Array(b, dtype.I32)))
		for run := range slices.Chunk(want, 64) {
			slices.Reverse(run)
		}
		same(t, "reversed runs", download[int32](t, t.s, b), want)
	}},

	{"kernel/several-calls", func(t *trial) {
		var calls []accel.Call
		var buffers []*accel.Buffer
		for i, count := range []int{1, 0, 70001, 33} {
			buffers = append(buffers, t.filled(t.s, count, 10))
			calls = append(calls, accel.Call{Shape: []int{count}, Args: []accel.Arg{accel.Array(buffers[i], dtype.I32), accel.Value(i), accel.Value(1)}})
		}
		t.ok(t.s.LaunchEach(testkernels.StepKernel, calls))
		t.fails(t.s.LaunchEach(testkernels.StepKernel, append(calls, calls[0])), accel.ErrOverlap)
		for i, b := range buffers {
			t.holds(fmt.Sprint("call ", i), t.s, b, int32(10*i+1))
		}
	}},

	{"kernel/atomics", func(t *trial) {
		if limits := t.dev.Limits(); limits != (accel.Limits{}) && !limits.Atomics64 {
			t.skip("the device lacks atomics of 64 bits")
		}
		const count = 20000
		t.do(func(s *tensor.Scope) {
			won := s.Empty(dtype.Bool, count)
			received := s.Empty(dtype.I64, count)
			counts := s.Zeros(dtype.I32, 4)
			sums := s.Zeros(dtype.F32, 4)
			extremes := s.Zeros(dtype.I64, 2)
			claim := s.Zeros(dtype.I32, 1)
			token := s.Zeros(dtype.I64, 1)
			x := make([]int32, count)
			for i := range x {
				x[i] = int32(i + 1)
			}
			t.ok(s.Launch(testkernels.TallyKernel, []int{count}, won.Arg(), received.Arg(), tensor.Upload(s, x).Arg(),
				counts.Arg(), sums.Arg(), extremes.Arg(), claim.Arg(), token.Arg()))

			same(t, "counts", must(tensor.Read[int32](t.ctx, t.s, counts)), slices.Repeat([]int32{count / 4}, 4))
			same(t, "sums", must(tensor.Read[float32](t.ctx, t.s, sums)), []float32{count / 2, count * 3 / 4, count, count * 5 / 4})
			same(t, "extremes", must(tensor.Read[int64](t.ctx, t.s, extremes)), []int64{-count << 32, count << 32})
			winners := make([]bool, count)
			winners[must(tensor.Read[int32](t.ctx, t.s, claim))[0]-1] = true
			same(t, "winners of the claim", must(tensor.Read[bool](t.ctx, t.s, won)), winners)
			tokens := append(must(tensor.Read[int64](t.ctx, t.s, received)), must(tensor.Read[int64](t.ctx, t.s, token))...)
			slices.Sort(tokens)
			for i, value := range tokens {
				equal(t, "a sorted token", value, int64(i))
			}
		})
	}},

	{"kernel/narrow-rounding", func(t *trial) {
		for element, ulp := range map[dtype.DType]float64{dtype.F16: 0x1p-10, dtype.BF16: 0x1p-7} {
			t.do(func(s *tensor.Scope) {
				parts := s.Cast(tensor.Upload(s, []float32{float32(ulp / 4), float32(ulp / 2), float32(3 * ulp / 4), float32(3 * ulp / 2)}), element)
				sums := must(tensor.ReadBytes(t.ctx, t.s, s.Add(parts, tensor.Scalar(1))))
				same(t, element.String()+" sums, to nearest and even", decode[float64](element, sums), []float64{1, 1, 1 + ulp, 1 + 2*ulp})
			})
		}
	}},
}
