package cudalike

import (
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/base/setting"
	"github.com/accel/accel/internal/core/fallback"
	"github.com/accel/accel/internal/device/dl"
	"github.com/accel/accel/internal/device/launching"
)

type device struct {
	card    *Card
	api     *API
	backend *Backend
	context uintptr // the one that the vendor's other libraries use too

	least, greatest int // priorities, in the vendor's numbers
	normal          int // the vendor's number for 0

	avoidsBLAS bool
	blas       func() (*BLAS, error) // opens it once
	fallbacks  fallback.Log

	peers        []bool        // by ordinal
	enabledPeers []atomic.Bool // by ordinal
	pages        pageTable
	spares       graphSpares
	toolchains   sync.Map // by compile backend
	loss         launching.Loss
}

// sizedDevice is of a vendor that has its own sizes of segment.
type sizedDevice struct{ *device }

func (d sizedDevice) SegmentSizes() driver.SegmentSizes { return *d.backend.vendor.Segments }

func open(b *Backend, c *Card) (_ *device, err error) {
	defer dl.KeepSignals()()
	d := &device{card: c, api: b.api, backend: b, context: uintptr(c.Ordinal), enabledPeers: make([]atomic.Bool, len(b.cards))}
	if d.avoidsBLAS, err = setting.Bool("ACCEL_NO_BLAS"); err != nil {
		return nil, err
	}
	d.blas = sync.OnceValues(d.openBLAS)
	d.pages.access = []accessDescription{accessOf(d)}
	d.pages.handles = map[uintptr]uintptr{}
	if d.api.RetainContext.Name != "" {
		if d.context, err = d.api.RetainContext.Get(c.Handle); err != nil {
			return nil, err
		}
	}
	for _, other := range b.cards {
		d.peers = append(d.peers, other != c && c.reaches(other) && other.reaches(c))
	}
	return d, d.withContext(func() error {
		var least, greatest int32
		if err := d.api.PriorityRange.Do(uintptr(unsafe.Pointer(&least)), uintptr(unsafe.Pointer(&greatest))); err != nil {
			return err
		}
		d.least = int(max(least, greatest))
		d.greatest = int(min(least, greatest))
		if d.api.NormalIsLeast {
			d.normal = d.least
		}
		return nil
	})
}

func (c *Card) reaches(other *Card) bool {
	answer, err := c.api.CanAccessPeer.Get(c.Handle, other.Handle)
	return err == nil && answer != 0 && !c.IsIsolated
}

// withContext runs calls on one thread, with the device's context current. It sets the context every time, since other
// code may have used the thread.
func (d *device) withContext(calls func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	err := d.api.SetContext.DoQuick(d.context)
	if err == nil {
		err = calls()
	}
	return d.loss.Note(err)
}

func (d *device) Properties() driver.Properties {
	p := d.card.Properties
	p.LowestPriority, p.HighestPriority = d.least-d.normal, d.greatest-d.normal
	return p
}

// Limits implements [driver.LimitReporter].
func (d *device) Limits() driver.Limits { return d.card.Limits }

func (d *device) CanAccessPeer(index int) bool { return d.peers[index] }

// enablePeer lets the device's copies reach a peer without passing through the host.
func (d *device) enablePeer(peer *device) error {
	enabled := &d.enabledPeers[peer.card.Ordinal]
	if peer == d || enabled.Load() {
		return nil
	}
	if err := d.api.EnablePeer.DoQuick(peer.context, 0); err != nil && Status(err) != d.api.PeerAlreadyEnabled {
		return err
	}
	enabled.Store(true)
	return nil
}

func (d *device) handles(stream uintptr) driver.NativeHandles {
	handles := driver.NativeHandles{Ordinal: d.card.Ordinal, Stream: stream}
	if d.api.RetainContext.Name != "" {
		handles.Context = d.context
	}
	return handles
}

func (d *device) CallNative(call func(driver.NativeHandles) error) error {
	return d.withContext(func() error { return call(d.handles(0)) })
}

func (d *device) AdoptMemory(address uint64, size int) (driver.Memory, error) {
	return &memory{device: d, address: uintptr(address)}, d.withContext(func() error {
		for _, end := range []uint64{address, address + uint64(size) - 1} {
			ordinal, err := d.api.PointerAttribute.Get(d.api.PointerOrdinal, uintptr(end))
			if err != nil {
				return fmt.Errorf("the driver does not know the address %#x: %w", end, err)
			}
			if int(int32(ordinal)) != d.card.Ordinal {
				return fmt.Errorf("the address %#x is of device %d", end, int32(ordinal))
			}
		}
		return nil
	})
}

func (d *device) AdoptQueue(handle uintptr) (driver.Queue, error) {
	q := &queue{stream: stream{device: d, handle: handle}}
	q.faults = launching.NewFaultLog(d, q, nil)
	return q, d.withContext(func() error {
		if err := d.api.StreamQuery.DoQuick(handle); err != nil && Status(err) != d.api.NotReady {
			return err
		}
		var context uintptr
		if d.api.StreamContext.Do(handle, uintptr(unsafe.Pointer(&context))) == nil && context != d.context {
			return errors.New("the stream is not of the device's primary context")
		}
		return nil
	})
}
