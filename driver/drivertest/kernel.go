package drivertest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"unsafe"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/internal/ops/testkernels"
	"github.com/accel/accel/kernel"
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
		const count = 20000
		t.do(func(s *tensor.Scope) {
			won, received := s.Empty(dtype.Bool, count), s.Empty(dtype.I64, count)
			counts, sums, extremes := s.Zeros(dtype.I32, 4), s.Zeros(dtype.F32, 4), s.Zeros(dtype.I64, 2)
			claim, token := s.Zeros(dtype.I32, 1), s.Zeros(dtype.I64, 1)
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
				same(t, element.String()+" sums, to nearest and even", decode(element, sums), []float64{1, 1, 1 + ulp, 1 + 2*ulp})
			})
		}
	}},

	// Each instance of each built-in kernel of single elements, against its loop in Go.
	{"kernel/built-in", func(t *trial) {
		for _, k := range slices.Concat(kernels.AllKernels...) {
			usable := k.GroupSize() == 0 && k != kernels.PermutationKernel && !slices.ContainsFunc(k.Params(), func(p kernel.Param) bool {
				return p.Role == kernel.Slice || !t.dev.Supports(p.DType)
			})
			if usable {
				matchesGo(t, k)
			}
		}
	}},
}

var edgeValues = []float64{
	0, math.Copysign(0, -1), 1, -1, 0.5, -2.5, 1e-5, -1e-30, 20, -20, 88, -100, 255, 256, 65520, 3e9, -1e19, 1e38,
	math.Inf(1), math.Inf(-1), math.NaN(),
}

// matchesGo gives the first two inputs every pair of edge values, and then random ones.
func matchesGo(t *trial, k *kernel.Kernel) {
	const count = 777
	random, frame := rand.New(rand.NewPCG(uint64(len(k.Name())), 3)), &kernel.Frame{End: count, Count: count}
	var args []accel.Arg
	var onHost [][]byte
	var onDevice []*accel.Buffer
	inputs := 0
	for _, p := range k.Params() {
		if p.Role == kernel.Uniform {
			value := kernel.Select(p.DType.IsFloat(), 0.25+float64(random.IntN(64))/128, 3)
			word := append(encode(p.DType, []float64{value}), make([]byte, 8)...)
			args, frame.Args = append(args, accel.Value(value)), append(frame.Args, kernel.Value{Bits: *(*uint64)(unsafe.Pointer(&word[0]))})
			onHost, onDevice = append(onHost, nil), append(onDevice, nil)
			continue
		}
		values, edges := make([]float64, count), len(edgeValues)
		for i := range values {
			if values[i] = 4 * random.NormFloat64(); i < edges*edges && inputs < 2 {
				values[i] = edgeValues[kernel.Select(inputs == 0, i%edges, i/edges)]
			}
			if k.Name() == "Div" && p.DType.IsInteger() && inputs == 1 && !(values[i] >= 1 || values[i] <= -1 && p.DType != dtype.U8) {
				values[i] = 7 // a zero divisor has a case of its own
			}
		}
		if p.Read {
			inputs++
		}
		data := encode(p.DType, values)
		b := upload(t, t.s, data)
		args, frame.Args = append(args, accel.Array(b, p.DType)), append(frame.Args, kernel.Value{Data: unsafe.Pointer(&data[0]), Len: count})
		onHost, onDevice = append(onHost, data), append(onDevice, b)
	}

	t.ok(t.s.Launch(k, []int{count}, args...))
	k.Run(frame)
	for i, p := range k.Params() {
		what := fmt.Sprintf("%s, argument %s", k, p.Name)
		switch {
		case p.Role == kernel.Uniform:
		case p.DType.IsFloat():
			tolerance := kernel.Select(k.Name() == "Convert" || k.Name() == "Where", 0, roundoff(p.DType))
			near(t, what, decode(p.DType, download[byte](t, t.s, onDevice[i])), decode(p.DType, onHost[i]), tolerance)
		default:
			same(t, what, download[byte](t, t.s, onDevice[i]), onHost[i])
		}
		onDevice[i].Free()
	}
}

func convertOnHost(to dtype.DType, dst []byte, from dtype.DType, src []byte) {
	if n := to.Count(len(dst)); n > 0 {
		args := []kernel.Value{{Data: unsafe.Pointer(&dst[0]), Len: n}, {Data: unsafe.Pointer(&src[0]), Len: n}}
		kernels.ConvertKernel.For(to, from).Run(&kernel.Frame{Args: args, End: n})
	}
}

func encode(element dtype.DType, values []float64) []byte {
	data := bytesOf(make([]int64, len(values)))[:len(values)*element.Size()] // aligned for any type
	convertOnHost(element, data, dtype.F64, bytesOf(values))
	return data
}

func decode(element dtype.DType, data []byte) []float64 {
	values := make([]float64, element.Count(len(data)))
	convertOnHost(dtype.F64, bytesOf(values), element, data)
	return values
}
