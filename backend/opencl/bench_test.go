package opencl_test

import (
	"context"
	"os"
	"slices"
	"testing"
	"time"
	"unsafe"

	"github.com/accel/accel"
	"github.com/accel/accel/driver"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/device/dl"
	"github.com/accel/accel/internal/host/cc"
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/internal/ops/testkernels"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/kernel"
	"github.com/accel/accel/tensor"
)

// inTurn reports the median time of each side, and their ratio.
func inTurn(b *testing.B, ours, peer func()) {
	var times [2][]time.Duration
	ours()
	peer()
	for b.Loop() {
		for side, run := range []func(){ours, peer} {
			start := time.Now()
			run()
			times[side] = append(times[side], time.Since(start))
		}
	}
	median := func(all []time.Duration) float64 { return float64(slices.Sorted(slices.Values(all))[len(all)/2]) }
	b.ReportMetric(median(times[0]), "ns/op")
	b.ReportMetric(median(times[1]), "peer-ns/op")
	b.ReportMetric(median(times[0])/median(times[1]), "ratio")
}

// An operation is 1,000 launches on one element, and a wait.
func BenchmarkLaunchAgainstC(b *testing.B) {
	const launches, items = 1000, 256
	s := open(b, 0, "").DefaultStream()
	peer := Must(cc.Load(Must(Must(cc.Find()).Compile("launch.c", string(Must(os.ReadFile("testdata/launch.c"))), []string{"-lOpenCL"}))))
	source := Must(driver.Generate(testkernels.StepKernel, kernel.OpenCLC, driver.Layout{}, items))
	succeeds := func(status uintptr) {
		if int32(status) != 0 {
			b.Fatal("a call from C failed")
		}
	}
	succeeds(peer.Func("prepare").Call(uintptr(unsafe.Pointer(dl.CString(source.Text))), uintptr(unsafe.Pointer(dl.CString(source.Entry)))))
	x, launch := Must(s.Alloc(4)), peer.Func("launch")
	defer x.Free()
	inTurn(b, func() {
		for range launches {
			Must(0, s.Launch(testkernels.StepKernel, []int{1}, accel.Array(x, dtype.I32), accel.Value(3), accel.Value(1)))
		}
		OK(b, s.Synchronize(context.Background()))
	}, func() { succeeds(launch.Call(launches, items)) })
}

func BenchmarkGeneratedAgainstOpenCLC(b *testing.B) {
	const count, length = 4 << 20, 1024
	s := open(b, 0, "").DefaultStream()
	array := func(element dtype.DType) kernel.Param {
		return kernel.Param{DType: element, Role: kernel.Slice, Read: true, Write: true}
	}
	floats, ints, long, fault := array(dtype.F32), array(dtype.I32), kernel.Param{DType: dtype.I64}, array(dtype.I64)
	written := func(entry string, items int, params ...kernel.Param) *kernel.Kernel {
		source := string(Must(os.ReadFile("testdata/peers.cl")))
		return Must(kernel.NewNative(kernel.Native{Dialect: kernel.OpenCLC, Entry: entry, Source: source, GroupSize: items, Params: params}))
	}
	OK(b, tensor.Do(s, func(t *tensor.Scope) {
		// Both sides write out, and must leave the same there.
		compare := func(name string, out *tensor.Tensor, ours, peer func() error) {
			var results [2][]byte
			for side, run := range []func() error{ours, peer} {
				t.Copy(out, tensor.Scalar(0))
				OK(b, run())
				results[side] = Must(tensor.ReadBytes(b.Context(), s, out))
			}
			if !slices.Equal(results[0], results[1]) {
				b.Fatalf("the two forms of %s differ", name)
			}
			wait := func(run func() error) func() {
				return func() { Must(0, run()); Must(0, s.Synchronize(context.Background())) }
			}
			b.Run(name, func(b *testing.B) { inTurn(b, wait(ours), wait(peer)) })
		}
		x, y, faults := t.Uniform(t.Empty(dtype.F32, count), 0, 1).Arg(), t.Uniform(t.Empty(dtype.F32, count), 0, 1).Arg(), t.Zeros(dtype.I64, 3).Arg()
		n := accel.Value[int]

		sum, add := t.Empty(dtype.F32, count), written("add", 256, floats, floats, floats, long)
		compare("add", sum, func() error { return s.Launch(kernels.AddKernel.For(dtype.F32), []int{count}, sum.Arg(), x, y) },
			func() error { return s.Launch(add, []int{count / 256}, sum.Arg(), x, y, n(count)) })

		found, lookup := t.Empty(dtype.I32, count), written("lookup", 256, ints, ints, ints, long, long, fault)
		index, table := t.Integers(t.Empty(dtype.I32, count), 0, length).Arg(), t.Integers(t.Empty(dtype.I32, length), 0, 99).Arg()
		compare("lookup", found, func() error { return s.Launch(testkernels.LookupKernel, []int{count}, found.Arg(), index, table) },
			func() error {
				return s.Launch(lookup, []int{count / 256}, found.Arg(), index, table, n(count), n(length), faults)
			})

		totals, rows, groups := t.Empty(dtype.F32, count/length), written("rows", 64, floats, floats, long, long, long, fault), []int{count / length}
		compare("rows", totals, func() error { return s.Launch(testkernels.SumRowsKernel, groups, totals.Arg(), x, n(length)) },
			func() error {
				return s.Launch(rows, groups, totals.Arg(), x, n(count/length), n(count), n(length), faults)
			})
	}))
}
