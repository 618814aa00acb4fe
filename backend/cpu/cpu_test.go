package cpu_test

import (
	"bytes"
	"fmt"
	"runtime"
	"slices"
	"testing"

	"go.uber.org/goleak"

	"github.com/accel/accel"
	"github.com/accel/accel/backend/cpu"
	"github.com/accel/accel/backend/sim"
	"github.com/accel/accel/driver/drivertest"
	"github.com/accel/accel/dtype"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/tensor"
)

// The workers end by themselves once they are idle.
func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func eachInstructionSet(t *testing.T, test func(*testing.T, *accel.Device)) {
	for _, name := range []string{"avx512", "avx2", "neon", "generic"} {
		t.Run(name, func(t *testing.T) {
			if !slices.Contains(cpu.InstructionSets(), name) {
				t.Skipf("this CPU has no %s", name)
			}
			t.Setenv("ACCEL_CPU", name)
			dev := Must(accel.NewAccelerator(cpu.New("")).Device(0))
			if got := dev.Properties().Extra["instruction_set"]; got != name {
				t.Fatalf("the device uses %s", got)
			}
			test(t, dev)
			OK(t, dev.EmptyCache(t.Context()))
		})
	}
}

func TestConformance(t *testing.T) { eachInstructionSet(t, drivertest.Run) }

func TestUnknownInstructionSet(t *testing.T) {
	t.Setenv("ACCEL_CPU", "sse")
	Fails(t, accel.NewAccelerator(cpu.New("")).Init(), accel.ErrUnavailable, `ACCEL_CPU="sse"`, "generic")
}

func results(t *testing.T, dev *accel.Device, compute func(*tensor.Scope) []*tensor.Tensor) (all [][]byte) {
	OK(t, tensor.Do(dev.DefaultStream(), func(s *tensor.Scope) {
		s.UseGenerator(accel.NewGenerator(1))
		for _, x := range compute(s) {
			all = append(all, Must(tensor.ReadBytes(t.Context(), s.Stream(), x)))
		}
	}))
	return all
}

func sameResults(t *testing.T, what string, got, want [][]byte) {
	t.Helper()
	for i := range want {
		if !bytes.Equal(got[i], want[i]) {
			t.Errorf("result %d differs %s", i, what)
		}
	}
}

func TestResultsDoNotDependOnThreads(t *testing.T) {
	compute := func(s *tensor.Scope) []*tensor.Tensor {
		a, b := s.Normal(s.Empty(dtype.F32, 131, 601), 0, 1), s.Uniform(s.Empty(dtype.F32, 601, 77), -1, 1)
		half := s.Cast(a, dtype.BF16)
		return []*tensor.Tensor{a, s.MatMul(a, b), s.MatMul(half, half.T()), s.Sum(a), s.Sum(b, 0), s.GELU(a.T()), s.Softmax(a, -1), s.LayerNorm(a, nil, nil, 0)}
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	eachInstructionSet(t, func(t *testing.T, dev *accel.Device) {
		runtime.GOMAXPROCS(1)
		want := results(t, dev, compute)
		for _, threads := range []int{2, 7} {
			runtime.GOMAXPROCS(threads)
			sameResults(t, fmt.Sprintf("on %d threads", threads), results(t, dev, compute), want)
		}
	})
}

// Small whole numbers add up exactly, so the tuned product must equal the portable one, at sizes
// that cross each of its blocks.
func largeProducts(s *tensor.Scope) (all []*tensor.Tensor) {
	for _, element := range []dtype.DType{dtype.F32, dtype.F64, dtype.BF16} {
		random := func(shape ...int) *tensor.Tensor {
			return s.Cast(s.Integers(s.Empty(dtype.I32, shape...), -2, 3), element)
		}
		for _, size := range [][3]int{{500, 19, 140}, {13, 290, 530}, {3, 320, 520}, {55, 70, 1027}} {
			m, n, k := size[0], size[1], size[2]
			all = append(all, s.MatMul(random(m, k), random(k, n)), s.MatMul(random(k, m).T(), random(n, k).T()),
				s.MatMul(random(m, 2*k).SliceStep(1, 1, 2*k, 2), random(k, 2*n).SliceStep(1, 0, 2*n, 2)))
		}
	}
	return all
}

func portableResults(t *testing.T, compute func(*tensor.Scope) []*tensor.Tensor) [][]byte {
	return results(t, Must(accel.NewAccelerator(sim.New(sim.Config{})).Device(0)), compute)
}

func TestLargeProductsMatchThePortableKernel(t *testing.T) {
	want := portableResults(t, largeProducts)
	eachInstructionSet(t, func(t *testing.T, dev *accel.Device) {
		sameResults(t, "from the portable kernel's", results(t, dev, largeProducts), want)
	})
}

// A large output is stored past the cache by other code than a small one.
func TestLargeOutputsMatchSmallOnes(t *testing.T) {
	const rows, width, kept = 12_300, 1024, 3
	eachInstructionSet(t, func(t *testing.T, dev *accel.Device) {
		if dev.Properties().Capability.Major == 1 {
			t.Skip("plain Go has one way to store")
		}
		compute := func(rows int) func(*tensor.Scope) []*tensor.Tensor {
			return func(s *tensor.Scope) (heads []*tensor.Tensor) {
				x := s.Normal(s.Empty(dtype.F32, rows, width), 0, 1)
				s.UseGenerator(accel.NewGenerator(2))
				head := func(y *tensor.Tensor) {
					heads = append(heads, s.Clone(y.Slice(0, 0, kept)))
					s.Free(y)
				}
				head(s.Uniform(s.Empty(dtype.F32, rows, width), 0, 1))
				head(s.Add(x, x.Select(0, 1)))
				head(s.Tanh(x.Reshape(-1).Slice(0, 0, rows*width-3)))
				head(s.Into(s.Empty(dtype.F32, rows*width+1).Slice(0, 1, rows*width+1)).Neg(x.Reshape(-1)))
				head(s.Softmax(x, -1))
				head(s.LogSoftmax(x, -1))
				head(s.Cast(s.Cast(x, dtype.BF16), dtype.F32))
				head(s.Cast(s.Cast(x, dtype.F16), dtype.F32))
				return heads
			}
		}
		sameResults(t, "when large", results(t, dev, compute(rows)), results(t, dev, compute(kept)))
	})
}
