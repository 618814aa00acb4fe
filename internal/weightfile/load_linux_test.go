package weightfile

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/accel/accel"
	_ "github.com/accel/accel/backend/sim"
	"github.com/accel/accel/dtype"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/tensor"
)

var stream = Must(accel.OpenDevice("cpu")).DefaultStream()

// skipped is a header of that many bytes, which says nothing.
type skipped int

func (h skipped) Decode(r io.Reader) (int, error) {
	_, err := io.CopyN(io.Discard, r, int64(h))
	return 0, err
}

func (skipped) CheckSize(int) error { return nil }

// sample is an open file that holds one array of random bytes.
type sample struct {
	*File
	Array
	path   string
	stored []byte
}

// usualHeader ends within a page, and not the first.
const usualHeader = 70_008

func newSample(t *testing.T, header int, element dtype.DType, shape ...int) sample {
	size := element.Size()
	for _, n := range shape {
		size *= n
	}
	whole := make([]byte, header+size)
	Must(rand.NewChaCha8([32]byte{}).Read(whole))
	for i := range whole {
		whole[i] &= 0xbf // so that no float is large, or a NaN
	}
	path := filepath.Join(t.TempDir(), "weights")
	OK(t, os.WriteFile(path, whole, 0o600))
	f := Must(Open(path, skipped(header)))
	t.Cleanup(func() { OK(t, f.Close()) })
	return sample{f, Array{Extent{0, size}, element, shape}, path, whole[header:]}
}

func (s sample) mapped(t *testing.T) *tensor.Tensor {
	x := Must(s.Map(stream, s.Array))
	t.Cleanup(x.Free)
	return x
}

// usage returns how many mappings of the file the process has, and their resident bytes.
func (s sample) usage() (mappings, resident int) {
	inFile := false
	for line := range strings.Lines(string(Must(os.ReadFile("/proc/self/smaps")))) {
		var kibibytes int
		if strings.Contains(line, s.path) {
			inFile = true
			mappings++
		} else if _, err := fmt.Sscanf(line, "Rss: %d", &kibibytes); err == nil && inFile {
			inFile = false
			resident += kibibytes << 10
		}
	}
	return mappings, resident
}

func (s sample) mappings() int {
	mappings, _ := s.usage()
	return mappings
}

func (s sample) awaitUnmapped(t *testing.T) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); s.mappings() > 0; runtime.GC() {
		if time.Now().After(deadline) {
			t.Fatal("the file is still mapped")
		}
	}
}

func requireBytes(t *testing.T, s *accel.Stream, x *tensor.Tensor, want []byte) {
	t.Helper()
	if !bytes.Equal(Must(tensor.ReadBytes(t.Context(), s, x)), want) {
		t.Fatalf("%s has other bytes", x)
	}
}

func allocated() int64 { return stream.Device().MemoryStats().Allocation.All.Current }

func TestMappedTensorOutlivesTheFileAndCountsInNoStatistic(t *testing.T) {
	s, before := newSample(t, usualHeader, dtype.F32, 256, 256), allocated()
	x := s.mapped(t)
	OK(t, s.Close())
	OK(t, os.Remove(s.path))
	Equal(t, allocated(), before, "the allocations")
	Equal(t, s.mappings(), 1)
	requireBytes(t, stream, x, s.stored)
	Fails(t, ErrorOf(s.Map(stream, s.Array)), accel.ErrFreed, "closed")

	x.Free()
	Fails(t, ErrorOf(tensor.ReadBytes(t.Context(), stream, x)), accel.ErrFreed)
	s.awaitUnmapped(t)
}

func TestOnlyThePagesInUseAreResident(t *testing.T) {
	const rows, cols, hugePage = 32, 1 << 20, 2 << 20
	s := newSample(t, usualHeader, dtype.U8, rows, cols)
	Must(s.Load(stream, s.Array)).Free()
	x := s.mapped(t)
	_, resident := s.usage()
	Equal(t, resident, 0, "the resident bytes after loading and mapping")

	requireBytes(t, stream, x.Select(0, 9), s.stored[9*cols:10*cols])
	if _, resident = s.usage(); resident < cols || resident > 2*hugePage {
		t.Errorf("%d bytes are resident after %d were read", resident, cols)
	}
}

func TestWritesChangeOnlyTheTensor(t *testing.T) {
	s := newSample(t, usualHeader, dtype.I32, 256, 256)
	written, other := s.mapped(t), s.mapped(t)
	OK(t, tensor.Do(stream, func(t *tensor.Scope) { t.Copy(written.Slice(0, 0, 128), tensor.Scalar(0)) }))
	half := len(s.stored) / 2
	requireBytes(t, stream, written, slices.Concat(make([]byte, half), s.stored[half:]))
	requireBytes(t, stream, other, s.stored)
	Equal(t, bytes.HasSuffix(Must(os.ReadFile(s.path)), s.stored), true, "whether the file is as it was")
	requireBytes(t, stream, s.mapped(t), s.stored)
}

func TestQueuedWorkKeepsTheMapping(t *testing.T) {
	s := newSample(t, usualHeader, dtype.F32, 256, 256)
	x, copied := s.mapped(t), Must(tensor.Empty(stream, dtype.F32, 256, 256))
	defer copied.Free()
	OK(t, s.Close())

	gate := make(chan struct{})
	OK(t, stream.RunOnHost("gate", func(context.Context, [][]byte, error) error {
		<-gate
		return nil
	}))
	OK(t, tensor.Do(stream, func(t *tensor.Scope) { t.Copy(copied, x) }))
	x.Free()
	runtime.GC()
	mappings := s.mappings()
	close(gate)
	Equal(t, mappings, 1)
	requireBytes(t, stream, copied, s.stored)
	s.awaitUnmapped(t)
}

func TestGraphKeepsTheMapping(t *testing.T) {
	s := newSample(t, usualHeader, dtype.F32, 256, 256)
	x := s.mapped(t)
	Fails(t, ErrorOf(stream.Capture(accel.GraphOptions{}, func(capturing *accel.Stream) error {
		return ErrorOf(s.Map(capturing, s.Array))
	})), accel.ErrCapture)
	OK(t, s.Close())

	OK(t, tensor.Do(stream, func(scope *tensor.Scope) {
		copied := scope.Zeros(dtype.F32, 256, 256)
		g := scope.Capture(accel.GraphOptions{}, func(t *tensor.Scope) { t.Copy(copied, x) })
		defer g.Close()
		x.Free()
		runtime.GC()
		Equal(t, s.mappings(), 1)
		scope.Replay(g)
		requireBytes(t, stream, copied, s.stored)
	}))
	s.awaitUnmapped(t)
}

func TestDroppedTensorIsUnmappedAndReported(t *testing.T) {
	s := newSample(t, usualHeader, dtype.U8, 123_456)
	Must(s.Map(stream, s.Array))
	OK(t, s.Close())
	s.awaitUnmapped(t)
	for deadline := time.Now().Add(time.Minute); len(stream.Device().Leaks()) == 0 && time.Now().Before(deadline); {
		runtime.Gosched()
	}
	Contains(t, fmt.Sprintf("%#v", stream.Device().Leaks()), "123456")
}

func TestWhatCannotBeMappedIsCopied(t *testing.T) {
	sim := Must(accel.OpenDevice("sim")).DefaultStream()
	for name, c := range map[string]struct {
		stream         *accel.Stream
		header, length int
	}{
		"on another device": {sim, usualHeader, leastMapped},
		"misaligned":        {stream, usualHeader + 2, leastMapped},
		"small":             {stream, usualHeader, leastMapped/4 - 1},
	} {
		s := newSample(t, c.header, dtype.F32, c.length)
		x := Must(s.Map(c.stream, s.Array))
		OK(t, s.Close())
		Equal(t, s.mappings(), 0, name)
		requireBytes(t, c.stream, x, s.stored)
		x.Free()
	}

	flags := newSample(t, usualHeader, dtype.Bool, leastMapped)
	Fails(t, ErrorOf(flags.Map(stream, flags.Array)), accel.ErrInvalid, "a bool must be 0 or 1")
	flags.File, flags.DType = Must(Parse(flags.stored, skipped(0))), dtype.U8
	requireBytes(t, stream, flags.mapped(t), flags.stored)
}

// uses are ways to read weights of 512 rows, which between them take each kind of path on the CPU.
var uses = map[string]func(t *tensor.Scope, w *tensor.Tensor) *tensor.Tensor{
	"a few bytes":      func(_ *tensor.Scope, w *tensor.Tensor) *tensor.Tensor { return w.Select(0, 300) },
	"a small addition": func(t *tensor.Scope, w *tensor.Tensor) *tensor.Tensor { return t.Add(w.Select(0, 1), w.Select(0, 300)) },
	"a large addition": func(t *tensor.Scope, w *tensor.Tensor) *tensor.Tensor { return t.Add(w, w) },
	"a transpose":      func(t *tensor.Scope, w *tensor.Tensor) *tensor.Tensor { return t.Clone(w.T()) },
	"a softmax":        func(t *tensor.Scope, w *tensor.Tensor) *tensor.Tensor { return t.Softmax(w, -1) },
	"a lookup": func(t *tensor.Scope, w *tensor.Tensor) *tensor.Tensor {
		return t.Lookup(w, tensor.Upload(t, []int32{1, 300}))
	},
	"a product with a row": func(t *tensor.Scope, w *tensor.Tensor) *tensor.Tensor {
		return t.Linear(t.Full(w.DType(), 1, 1, w.Dim(1)), w, nil)
	},
	"a product with many rows": func(t *tensor.Scope, w *tensor.Tensor) *tensor.Tensor {
		return t.Linear(t.Full(w.DType(), 1, 200, w.Dim(1)), w, nil)
	},
	"a quantised product": func(t *tensor.Scope, w *tensor.Tensor) *tensor.Tensor {
		blocks := Must(tensor.FromBuffer(Must(w.Buffer()), dtype.U8, 512, w.Dim(1)*w.DType().Size()))
		q := Must(tensor.AsQuantized(blocks, tensor.Q4_0))
		return t.Linear(t.Full(dtype.F32, 1, 1, q.Shape()[1]), q, nil)
	},
}

func TestMappedWeightsComputeAsLoadedOnesUntilTheFileIsCut(t *testing.T) {
	for _, element := range []dtype.DType{dtype.F32, dtype.BF16} {
		for name, use := range uses {
			t.Run(element.String()+" "+name, func(t *testing.T) {
				result := func(w *tensor.Tensor) (stored []byte, err error) {
					err = tensor.Do(stream, func(scope *tensor.Scope) {
						stored, err = tensor.ReadBytes(t.Context(), stream, use(scope, w))
						scope.Fail(err)
					})
					return stored, err
				}
				s := newSample(t, usualHeader, element, 512, 576)
				mapped, loaded := s.mapped(t), Must(s.Load(stream, s.Array))
				defer loaded.Free()
				want := Must(result(loaded))
				Equal(t, bytes.Equal(Must(result(mapped)), want), true, "whether the results are the same")

				OK(t, os.Truncate(s.path, usualHeader+int64(s.Size()/2)))
				Fails(t, ErrorOf(result(mapped)), accel.ErrFault, s.path+" was cut short")
				Fails(t, ErrorOf(s.Map(stream, s.Array)), accel.ErrInvalid, "cut short while it was open")
				_ = stream.Synchronize(t.Context()) // which reports the fault once more
				Equal(t, bytes.Equal(Must(result(loaded)), want), true, "whether other work goes on")
			})
		}
	}
}
