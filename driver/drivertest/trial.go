package drivertest

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"unsafe"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/ops/testkernels"
	"github.com/accel/accel/tensor"
)

// trial is one run of a case. Its methods end the case by panicking with a Result, so only the
// case's own goroutine may call them. What they make is released when it ends.
type trial struct {
	ctx      context.Context
	dev      *accel.Device
	s        *accel.Stream
	cleanups []func()
}

func (t *trial) later(cleanup func()) { t.cleanups = append(t.cleanups, cleanup) }

func (t *trial) cleanUp() {
	for _, cleanup := range slices.Backward(t.cleanups) {
		cleanup()
	}
	t.cleanups = nil
}

func (t *trial) failf(format string, args ...any) {
	panic(Result{Status: Failed, Detail: fmt.Sprintf(format, args...)})
}

func (t *trial) skip(reason string) { panic(Result{Status: Skipped, Detail: reason}) }

func (t *trial) require(condition bool, format string, args ...any) {
	if !condition {
		t.failf(format, args...)
	}
}

func (t *trial) ok(err error) { t.require(err == nil, "%v", err) }

// fails requires an error of a kind whose text has each of the fragments.
func (t *trial) fails(err, kind error, fragments ...string) {
	t.require(errors.Is(err, kind), "got the error %v, want %q", err, kind)
	for _, fragment := range fragments {
		t.require(strings.Contains(err.Error(), fragment), "the error %q does not mention %q", err, fragment)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(Result{Status: Failed, Detail: err.Error()})
	}
	return value
}

func errorOf[T any](_ T, err error) error { return err }

func equal[T comparable](t *trial, what string, got, want T) {
	t.require(got == want, "%s: got %v, want %v", what, got, want)
}

func same[T comparable](t *trial, what string, got, want []T) {
	equal(t, what+": length", len(got), len(want))
	for i := range got {
		if got[i] != want[i] {
			t.failf("%s: element %d of %d is %v, want %v", what, i, len(got), got[i], want[i])
		}
	}
}

// otherDevice returns a second device of the accelerator, or skips the case.
func (t *trial) otherDevice() *accel.Device {
	a := t.dev.Accelerator()
	if a.DeviceCount() < 2 {
		t.skip("it needs a second device")
	}
	other := must(a.Device((t.dev.Index() + 1) % a.DeviceCount()))
	wasStrict := other.Strict()
	other.SetStrict(false)
	t.later(func() { other.SetStrict(wasStrict) })
	return other
}

func (t *trial) stream(dev *accel.Device) *accel.Stream {
	s := must(dev.NewStream(accel.StreamOptions{}))
	t.later(s.Close)
	return s.WithContext(t.ctx)
}

func (t *trial) alloc(s *accel.Stream, size int) *accel.Buffer {
	b := must(s.Alloc(size))
	t.later(b.Free)
	return b
}

func (t *trial) pinned(size int) *accel.Buffer {
	b := must(t.dev.AllocPinned(t.ctx, size))
	t.later(b.Free)
	return b
}

func bytesOf[T dtype.Element](data []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(data))), len(data)*dtype.Of[T]().Size())
}

func upload[T dtype.Element](t *trial, s *accel.Stream, data []T) *accel.Buffer {
	b := t.alloc(s, len(bytesOf(data)))
	t.ok(s.Upload(b, bytesOf(data)))
	return b
}

func download[T dtype.Element](t *trial, s *accel.Stream, b *accel.Buffer) []T {
	data := make([]T, dtype.Of[T]().Count(b.Size()))
	t.ok(s.Download(t.ctx, bytesOf(data), b))
	return data
}

// holds requires every int32 of b to be want.
func (t *trial) holds(what string, s *accel.Stream, b *accel.Buffer, want int32) {
	same(t, what, download[int32](t, s, b), slices.Repeat([]int32{want}, b.Size()/4))
}

// filled returns a buffer of count int32s, which has been filled by the time it returns.
func (t *trial) filled(s *accel.Stream, count int, value int32) *accel.Buffer {
	b := upload(t, s, slices.Repeat([]int32{value}, count))
	t.ok(s.Synchronize(t.ctx))
	return b
}

func noise(size int, seed byte) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data) // it cannot fail
	return data
}

// step queues x = x*factor + term on the int32s of b.
func step(s *accel.Stream, b *accel.Buffer, factor, term int32) error {
	return s.Launch(testkernels.StepKernel, []int{b.Size() / 4}, accel.Array(b, dtype.I32), accel.Value(factor), accel.Value(term))
}

// delay keeps a stream busy for some milliseconds, so that a missing wait shows.
func (t *trial) delay(s *accel.Stream) {
	t.ok(s.Launch(testkernels.ChurnKernel, []int{1}, accel.Array(t.alloc(s, 8), dtype.I64), accel.Value(2_000_000)))
}

func (t *trial) do(f func(*tensor.Scope)) { t.ok(tensor.Do(t.s, f)) }
