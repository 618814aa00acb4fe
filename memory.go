package accel

import (
	"context"
	"errors"
	"math"
	"sync/atomic"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/base/setting"
	"github.com/accel/accel/internal/core/alloc"
	"github.com/accel/accel/internal/core/hazard"
	"github.com/accel/accel/internal/core/timeline"
)

// heap is a device's own memory, or its pinned memory.
type heap struct {
	device    *Device
	allocator *alloc.Allocator
	isPinned  bool
	shared    *alloc.Cache // pinned memory belongs to no stream
	leaked    atomic.Int64
}

var _ alloc.StallingStream = (*hazard.Queue)(nil)

// pinnedSource makes a device's pinned memory an [alloc.Source], with none of the device's
// optional interfaces.
type pinnedSource struct{ driver.Device }

func (p pinnedSource) Alloc(size int) (driver.Memory, error) { return p.AllocPinned(size) }

func (d *Device) initHeaps() error {
	exact, err := setting.Bool("ACCEL_EXACT_ALLOC")
	if err != nil {
		return err
	}
	d.memory.device = d
	d.pinned.device = d
	d.pinned.isPinned = true
	total := d.properties.TotalMemory
	config := alloc.Config{Capacity: total, PendingLimit: min(total/16, 256<<20), Collect: d.leaks.collect, Exact: exact}
	d.memory.allocator = alloc.New(d.driver, config)
	config.Capacity, config.Exact = math.MaxInt, false
	d.pinned.allocator = alloc.New(pinnedSource{d.driver}, config)
	alloc.Pair(d.memory.allocator, d.pinned.allocator)
	d.pinned.shared = d.pinned.allocator.DefaultPool().Cache(nil, 0)
	return errors.Join(d.configureFromEnvironment(), d.recordHistoryFromEnvironment())
}

// alloc takes from a cache that belongs to queue, which is nil for a cache of no stream.
func (h *heap) alloc(ctx context.Context, cache *alloc.Cache, queue *hazard.Queue, size int) (*Buffer, error) {
	switch {
	case size < 0:
		return nil, invalid("the size %d is negative", size)
	case size >= alloc.MaxRequest:
		return nil, invalid("%d bytes are 1 EiB or more, which no device has", size)
	}
	s := &storage{heap: h}
	inherited := hazard.Use{}
	var records *hazard.InlineRecords
	if size > 0 {
		block, err := h.allocator.Alloc(ctx, cache, size)
		if err != nil {
			return nil, h.explain(size, err)
		}
		s.block = block
		s.memory = block.Memory()
		s.offset = block.Offset
		inherited = hazard.Use{Queue: queue, Seq: block.LastUse}
		records = &block.Records
		if timeline.On() {
			h.noteMemory("alloc", size)
		}
	}
	s.state.Init(s, size, inherited, records)
	b := &Buffer{storage: s, size: size}
	h.device.leaks.watch(b)
	return b, nil
}

func (h *heap) explain(size int, err error) error {
	if exhausted, ok := errors.AsType[*alloc.Exhausted](err); ok {
		return h.outOfMemory(size, exhausted)
	}
	return err
}

// MemoryInfo returns the device's free and total bytes according to its driver, to
// which cached memory is in use.
func (d *Device) MemoryInfo() (free, total int, err error) {
	err = d.do("Device.MemoryInfo", func() error {
		free, total, err = d.driver.MemoryInfo()
		return err
	})
	return free, total, err
}

// AvailableMemory returns the device's total bytes less those that this process has
// allocated, as DeepSpeed has it. Other processes are not counted.
func (d *Device) AvailableMemory() int {
	return d.orZero().properties.TotalMemory - int(d.MemoryStats().AllocatedBytes.All.Current)
}

// EmptyCache gives the driver back every segment and page of device and pinned memory
// that has no live buffer, except in open private pools. It first waits for the work that
// last used them.
func (d *Device) EmptyCache(ctx context.Context) error {
	return d.do("Device.EmptyCache", func() error {
		if err := d.memory.allocator.EmptyCache(orBackground(ctx)); err != nil {
			return err
		}
		return d.pinned.allocator.EmptyCache(orBackground(ctx))
	})
}
