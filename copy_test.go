package accel_test

import (
	"bytes"
	"context"
	"sync/atomic"
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/backend/cpu"
	"github.com/accel/accel/backend/sim"
	"github.com/accel/accel/driver"
	. "github.com/accel/accel/internal/testing/testenv"
)

// interruptedBackend calls a test's function in the middle of a transfer, when that first asks for more pinned memory.
type interruptedBackend struct {
	driver.Backend
	midway atomic.Pointer[func() error]
}

type interruptedDevice struct {
	driver.Device
	backend *interruptedBackend
	pins    atomic.Int64
}

func (b *interruptedBackend) Open(index int) (driver.Device, error) {
	d, err := b.Backend.Open(index)
	return &interruptedDevice{Device: d, backend: b}, err
}

func (d *interruptedDevice) AllocPinned(size int) (driver.PinnedMemory, error) {
	if d.backend.midway.Load() != nil && d.pins.Add(1) == 2 {
		if err := callOnce(&d.backend.midway); err != nil {
			return nil, err
		}
	}
	return d.Device.AllocPinned(size)
}

// interruptedStreams returns two streams of a cpu device, and a buffer of ones. The first stream is stalled until
// release is called, so that its uploads need more and more pinned memory.
func interruptedStreams(t *testing.T, size int, midway func() error) (s, other *accel.Stream, b *accel.Buffer, release func()) {
	t.Helper()
	backend := &interruptedBackend{Backend: cpu.New("")}
	d := Must(accel.NewAccelerator(backend).Device(0))
	s, other = d.DefaultStream(), Must(d.NewStream(accel.StreamOptions{}))
	b = filled(s, size/4, 0x01010101)
	backend.midway.Store(&midway)
	return s, other, b, stall(t, s)
}

func isUniform(data []byte) bool { return bytes.Count(data, data[:1]) == len(data) }

func TestAConflictingCallWaitsForAWholeUpload(t *testing.T) {
	var s, other *accel.Stream
	var b *accel.Buffer
	s, other, b, release := interruptedStreams(t, 4*mib, func() error {
		for _, stream := range []*accel.Stream{s, other} {
			Fails(t, stream.WithContext(cancelled()).Fill(b, []byte{3}), context.Canceled)
		}
		return nil
	})
	OK(t, s.Upload(b, bytes.Repeat([]byte{2}, b.Size())))
	release()
	got := make([]byte, b.Size())
	OK(t, other.Download(t.Context(), got, b))
	Equal(t, bytes.Count(got, []byte{2}), len(got))
}

func TestAnUploadThatFailsMidwaySpoilsItsBuffer(t *testing.T) {
	s, _, b, release := interruptedStreams(t, 4*mib, func() error { return errRefused })
	Fails(t, s.Upload(b, make([]byte, b.Size())), errRefused)
	release()
	OK(t, s.Synchronize(t.Context())) // the call has reported it
	Fails(t, ErrorOf(first(s, b)), accel.ErrFault, "Stream.Upload", "ended after")
	OK(t, s.Upload(b, make([]byte, b.Size())))
	Equal(t, Must(first(s, b)), 0)
}

func TestATransferThatWaitsForItsStreamHoldsUpNobody(t *testing.T) {
	s, other, _ := cpuStreams()
	b, data := filled(other, 6*mib, 0x01010101), make([]byte, 24*mib)
	release := stall(t, s)
	Fails(t, s.WithContext(cancelled()).Upload(b, data), context.Canceled)
	Equal(t, Must(first(other, b)), 0x01010101, "after an upload that never began")

	uploaded := inBackground(func() error { return s.Upload(b, data) })
	downloaded := inBackground(func() error { return s.Download(t.Context(), make([]byte, b.Size()), b) })
	for range 20 {
		isNotHeldUp(t, "a writer", func() error { return other.Fill(b, []byte{1}) })
		OK(t, other.Synchronize(t.Context()))
	}
	release()
	OK(t, <-uploaded)
	OK(t, <-downloaded)
}

func TestTransfersDoNotTear(t *testing.T) {
	const size, rounds = 3 * mib, 10
	s, other, _ := cpuStreams()
	foreign := newMachine(sim.Config{}).stream(0)
	values := [2][]byte{make([]byte, size), bytes.Repeat([]byte{1}, size)}
	sources := [2]*accel.Buffer{filled(foreign, size/4, 0), filled(foreign, size/4, 0x01010101)}
	b, near, far := Must(s.Device().AllocPinned(t.Context(), size)), Must(s.Alloc(size)), Must(foreign.Alloc(size))
	OK(t, s.Fill(b, []byte{0}))
	got := make([]byte, size)

	writers := map[string]func(i int) error{
		"Fill":     func(i int) error { return other.Fill(b, []byte{byte(i)}) },
		"Upload":   func(i int) error { return other.Upload(b, values[i]) },
		"far Copy": func(i int) error { return other.Copy(b, sources[i]) },
	}
	viaCopy := func(to *accel.Buffer) func() error {
		return func() error {
			OK(t, s.Copy(to, b))
			return to.Device().DefaultStream().Download(t.Context(), got, to)
		}
	}
	readers := map[string]func() error{
		"Download": func() error { return s.Download(t.Context(), got, b) },
		"Copy":     viaCopy(near),
		"far Copy": viaCopy(far),
	}
	for writer, write := range writers {
		var stop atomic.Bool
		written := inBackground(func() (err error) {
			for i := 0; err == nil && !stop.Load(); i++ {
				if err = write(i % 2); err == nil {
					err = other.Synchronize(t.Context())
				}
			}
			return err
		})
		for reader, read := range readers {
			for range rounds {
				OK(t, read())
				if !isUniform(got) {
					t.Errorf("%s saw part of a %s", reader, writer)
					break
				}
			}
		}
		stop.Store(true)
		OK(t, <-written)
	}
}
