// Package backendtest has the tests that the backends of the vendors and of plugins share.
package backendtest

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/driver"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/device/cache"
	"github.com/accel/accel/internal/device/cudalike"
	"github.com/accel/accel/internal/device/launching"
	"github.com/accel/accel/internal/host/cc"
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/internal/ops/testkernels"
	"github.com/accel/accel/internal/testing/standin"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/kernel"
	"github.com/accel/accel/tensor"
)

// OnStandIn returns a vendor's accelerator over a new stand-in.
func OnStandIn(t *testing.T, vendor string) (*accel.Accelerator, standin.Driver) {
	d := standin.Install(t, vendor)
	return Fresh(vendor), d
}

// Conformance runs [Suite], and then has 64 goroutines use both devices at once.
func Conformance(t *testing.T, a *accel.Accelerator) {
	Suite(t, Must(a.Device(0)))
	t.Run("many-goroutines", func(t *testing.T) {
		var all sync.WaitGroup
		for i := range 64 {
			all.Go(func() {
				if err := hopBetweenDevices(t, a, i); err != nil {
					t.Error(err)
				}
			})
		}
		all.Wait()
	})
}

// hopBetweenDevices leaves whichever thread it is on with the other device's context as often as it can.
func hopBetweenDevices(t *testing.T, a *accel.Accelerator, id int) error {
	var streams [2]*accel.Stream
	var buffers [2]*accel.Buffer
	var graphs [2]*accel.Graph
	step := func(s *accel.Stream, b *accel.Buffer) error {
		return s.Launch(testkernels.StepKernel, []int{300}, accel.Array(b, dtype.I32), accel.Value(1), accel.Value(id))
	}
	for i := range streams {
		streams[i] = Must(Must(a.Device((id + i) % 2)).NewStream(accel.StreamOptions{}))
		defer streams[i].Close()
		buffers[i] = Must(streams[i].Alloc(1200))
		defer buffers[i].Free()
		graphs[i] = Must(streams[i].Capture(accel.GraphOptions{}, func(s *accel.Stream) error { return errors.Join(step(s, buffers[i]), step(s, buffers[i])) }))
		defer graphs[i].Close()
	}
	err, word := streams[0].Fill(buffers[0], []byte{0}), make([]byte, 4)
	for round := 0; round < 20 && err == nil; round++ {
		from, to := round%2, 1-round%2
		err = errors.Join(step(streams[from], buffers[from]), streams[from].Replay(graphs[from]), streams[to].Copy(buffers[to], buffers[from]),
			streams[to].Download(t.Context(), word, Must(buffers[to].View(1196, 4))))
		if got, want := binary.LittleEndian.Uint32(word), uint32(3*id*(round+1)); err == nil && got != want {
			err = fmt.Errorf("goroutine %d has %d after round %d, want %d", id, got, round, want)
		}
		runtime.Gosched()
	}
	return err
}

// NativeKernel checks source whose entry point, scale, multiplies three floats by a fourth, with groups of that size.
func NativeKernel(t *testing.T, dev *accel.Device, source string, groupSize int) {
	native := kernel.Native{Dialect: dev.Accelerator().Dialect(), Entry: "scale", Source: source, GroupSize: groupSize, Params: []kernel.Param{
		{Name: "x", DType: dtype.F32, Role: kernel.Slice, Read: true, Write: true}, {Name: "by", DType: dtype.F32, Role: kernel.Uniform},
	}}
	run := func(native kernel.Native) (got []float32, err error) {
		err = tensor.Do(dev.DefaultStream(), func(s *tensor.Scope) {
			x := tensor.Upload(s, []float32{1, 2, 3, 4})
			if s.Launch(Must(kernel.NewNative(native)), []int{3 / groupSize}, x.Slice(0, 1, 4).Arg(), accel.Value(10)) == nil {
				got = Must(tensor.Read[float32](t.Context(), s.Stream(), x))
			}
		})
		return got, err
	}
	if got := Must(run(native)); !slices.Equal(got, []float32{1, 20, 30, 40}) {
		t.Errorf("got %v", got)
	}
	native.Entry = "other"
	Fails(t, ErrorOf(run(native)), nil, "other")
	native.Source += "\nint broken = undeclared_name;"
	if refusal, ok := errors.AsType[*accel.CompileError](ErrorOf(run(native))); !ok || !strings.Contains(refusal.Log, "undeclared_name") {
		t.Errorf("the refusal is %v", refusal)
	}
}

// VendorFeatures checks that the vendor's graphs and ranges are used, and what the loss of a device does.
func VendorFeatures(t *testing.T, a *accel.Accelerator, d standin.Driver) {
	if d.Count("standin_graph_launches") == 0 {
		t.Error("no graph was the driver's own")
	}
	s, other := Must(a.Device(0)).DefaultStream(), Must(a.Device(1)).DefaultStream()
	_, r := s.StartRange(t.Context(), "a range")
	open := d.Count("standin_open_ranges")
	r.End()
	if open != 1 || d.Count("standin_open_ranges") != 0 {
		t.Errorf("the profiler saw %d ranges", open)
	}

	lost, sound := Must(other.Alloc(4)), Must(s.Alloc(4))
	d.Func("standin_lose").Call(1)
	Fails(t, other.Fill(lost, []byte{1}), accel.ErrDeviceLost, "illegal address")
	OK(t, errors.Join(s.Fill(sound, []byte{1}), s.Synchronize(t.Context())))
}

// FellBack checks that the device reports a kind of fallback, with some words in its cause.
func FellBack(t *testing.T, dev *accel.Device, kind, words string) {
	t.Helper()
	met := dev.Fallbacks()
	if !slices.ContainsFunc(met, func(f accel.Fallback) bool { return f.Kind == kind && strings.Contains(f.Cause, words) }) {
		t.Errorf("the fallbacks are %q, and none is %s because of %q", met, kind, words)
	}
}

// ConstantsMatch checks constants.go, in which each has the headers' name for it as a comment.
func ConstantsMatch(t *testing.T, preamble string, flags []string) {
	cc, err := cc.Find()
	Need(t, err)
	declared := string(Must(os.ReadFile("constants.go")))
	constants := regexp.MustCompile(`= (.+?) +// (.+)`).FindAllStringSubmatch(declared, -1)
	if len(constants) == 0 || len(constants) != strings.Count(declared, " = ") {
		t.Fatal("a constant lacks the name that the headers give it")
	}
	for _, match := range constants {
		preamble += fmt.Sprintf("\n_Static_assert(%s == (%s), \"%[1]s\");", match[2], match[1])
	}
	OK(t, ErrorOf(cc.Compile("the check", preamble, append(flags, "-w"))))
}

// Cached returns what a compiler makes of some source, from the disk cache if it has done so before. The target names the
// compiler, its version and its options.
func Cached(target, source string, compile func() ([]byte, error)) (result []byte, err error) {
	build := cache.Build{Kernel: "a test's", Target: target, Source: source}
	err = build.Obtain(func(cached []byte) error {
		result = cached
		return nil
	}, func() ([]byte, error) {
		result, err = compile()
		return result, err
	})
	return result, err
}

// CompileTogether compiles CUDA C kernels as one source, which spares the compiler's start.
func CompileTogether(chain *cudalike.Toolchain, sources []driver.Source) error {
	var text string
	for i, s := range sources {
		text += fmt.Sprintf("namespace n%d {\n%s\n}\n", i, strings.ReplaceAll(s.Text, s.Entry, fmt.Sprint(s.Entry, i)))
	}
	return ErrorOf(Cached(fmt.Sprint(chain.Target, chain.GeneratedFlags), text, func() ([]byte, error) {
		return chain.Compile("the kernels", text, chain.GeneratedFlags)
	}))
}

// EveryKernel calls check, from several goroutines, with the conformance suite's own kernels and, in an exhaustive
// run, each built-in one. An elementwise one comes strided too, with 16-bit storage where it can have it.
func EveryKernel(t *testing.T, generator launching.Generator, batch int, check func([]driver.Source) error) {
	families := testkernels.AllKernels
	if Exhaustive() {
		families = slices.Concat(kernels.AllKernels, families)
	}
	var sources []driver.Source
	for _, family := range families {
		for _, k := range family {
			sources = append(sources, Must(generator.Source(k, launching.UsualCall(k))).Source)
		}
		if k := family.For(dtype.F32); k != nil && k.GroupSize() == 0 {
			sources = append(sources, Must(generator.Source(k, stridedCall(k))).Source)
		}
	}
	var all sync.WaitGroup
	turns := make(chan struct{}, runtime.GOMAXPROCS(0))
	for some := range slices.Chunk(sources, batch) {
		turns <- struct{}{}
		all.Go(func() {
			defer func() { <-turns }()
			if err := check(some); err != nil {
				t.Errorf("%.2000v", err)
			}
		})
	}
	all.Wait()
	t.Logf("%d kernels", len(sources))
}

// stridedCall has empty slices, so that no check is proved. It keeps f32 outputs as f16, and f32 inputs as bf16.
func stridedCall(k *kernel.Kernel) *driver.Call {
	call := launching.UsualCall(k)
	for i, p := range k.Params() {
		arg := &call.Args[i]
		switch {
		case p.Role != kernel.Element:
			arg.Size = 0
			continue
		case p.DType == dtype.F32 && p.Write:
			arg.DType = dtype.F16
		case p.DType == dtype.F32:
			arg.DType = dtype.BF16
		}
		call.Shape = []int{2, 3, 4}
		arg.Strides = call.Shape
	}
	return call
}
