package cuda

import (
	"errors"
	"runtime"
	"runtime"
	"slices"
	"sync"
	"testing"
	"unsafe"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/testing/backendtest"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/tensor"
)

// The test plays another library, which calls the driver itself.
func TestHandlesPassOutAndIn(t *testing.T) {
	a, standIn := backendtest.OnStandIn(t, "cuda")
	dev, other := Must(a.Device(1)), Must(a.Device(0))
	var stream, address uintptr
	OK(t, dev.CallNative(func(accel.NativeHandles) error {
		standIn.Func("cuStreamCreateWithPriority").Call(uintptr(unsafe.Pointer(&stream)), nonBlocking, 0)
		standIn.Func("cuMemAlloc_v2").Call(uintptr(unsafe.Pointer(&address)), 64)
		return nil
	}))
	Fails(t, ErrorOf(other.AdoptStream(stream)), accel.ErrInvalid, "invalid context")
	Fails(t, ErrorOf(other.AdoptBuffer(uint64(address), 64, nil)), accel.ErrInvalid, "of device 1")
	Fails(t, ErrorOf(dev.AdoptBuffer(uint64(address), 65, nil)), accel.ErrInvalid, "does not know")

	released := make(chan struct{})
	s, b := Must(dev.AdoptStream(stream)), Must(dev.AdoptBuffer(uint64(address+8), 8, func() { close(released) }))
	Fails(t, ErrorOf(dev.AdoptStream(stream)), accel.ErrInvalid, "already")
	x := Must(tensor.FromBuffer(b, dtype.I32, 2))
	OK(t, s.RunNative("their fill", func(h accel.NativeHandles, _ func(error)) error {
		if status := int32(standIn.Func("cuMemsetD32Async").Call(address+8, 21, 2, h.Stream)); status != 0 || h.Stream != stream || h.Ordinal != 1 {
			t.Errorf("with %+v the driver says %d", h, status)
		}
		return nil
	}, accel.Use{Buffer: b, Writes: true}))
	OK(t, tensor.Do(dev.DefaultStream(), func(s *tensor.Scope) {
		if got := Must(tensor.Read[int32](t.Context(), s.Stream(), s.Add(x, x))); !slices.Equal(got, []int32{42, 42}) {
			t.Errorf("got %v", got)
		}
	}))

	Fails(t, s.RunNative("their mistake", func(accel.NativeHandles, func(error)) error { panic("oops") }, accel.Use{Buffer: b, Writes: true}), nil, "oops")
	Fails(t, ErrorOf(tensor.Read[int32](t.Context(), s, x)), accel.ErrFault, "their mistake")

	OK(t, s.Fill(b, []byte{0}))
	var leaving sync.WaitGroup
	leaving.Go(func() {
		_ = s.RunNative("their exit", func(accel.NativeHandles, func(error)) error {
			runtime.Goexit()
			return nil
		}, accel.Use{Buffer: b, Writes: true})
	})
	leaving.Wait()
	Fails(t, ErrorOf(tensor.Read[int32](t.Context(), s, x)), accel.ErrFault, "their exit", "Goexit")
	b.Free()
	<-released
	s.Close()
	Must(dev.AdoptStream(stream)).Close()
	Fails(t, Must(accel.OpenDevice("cpu")).CallNative(nil), errors.ErrUnsupported, "cpu:0")
}

// What the other tests show rests on the stand-in's being strict.
func TestTheStandInRefusesMistakes(t *testing.T) {
	a, standIn := backendtest.OnStandIn(t, "cuda")
	var streams [2]uintptr
	var memory [2]uintptr
	for i := range streams {
		s := Must(a.Device(i)).DefaultStream()
		b := Must(s.Alloc(4))
		defer b.Free()
		memory[i] = uintptr(b.Address())
		OK(t, s.RunNative("a look", func(h accel.NativeHandles, _ func(error)) error { streams[i] = h.Stream; return nil }))
	}
	fill, onHost := standIn.Func("cuMemsetD32Async"), new(int32)
	OK(t, Must(a.Device(0)).CallNative(func(accel.NativeHandles) error {
		var gone uintptr
		standIn.Func("cuStreamCreateWithPriority").Call(uintptr(unsafe.Pointer(&gone)), nonBlocking, 0)
		standIn.Func("cuStreamDestroy_v2").Call(gone)
		got := []int32{
			int32(fill.Call(memory[0], 0, 1, streams[0])), int32(fill.Call(memory[0], 0, 1, streams[1])), int32(fill.Call(memory[1], 0, 1, streams[0])),
			int32(fill.Call(uintptr(unsafe.Pointer(onHost)), 0, 1, streams[0])), int32(fill.Call(memory[0], 0, 1, gone)),
		}
		if want := []int32{0, 201, 1, 1, 400}; !slices.Equal(got, want) {
			t.Errorf("the statuses are %v, want %v", got, want)
		}
		return nil
	}))
	OK(t, Must(a.Device(0)).DefaultStream().Synchronize(t.Context()))
	runtime.KeepAlive(onHost)
}
