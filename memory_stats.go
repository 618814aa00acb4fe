package accel

import (
	"fmt"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/core/alloc"
)

// Stat is one quantity over time.
type Stat struct {
	Current, Peak    int64
	Allocated, Freed int64 // the sums of its rises and of its falls
}

// PoolStat is a quantity for blocks of up to 1 MiB, for larger ones, and for both.
type PoolStat struct{ All, Small, Large Stat }

// MemoryStats is the state of a caching allocator, with PyTorch's meanings. As there,
// pages count as reserved bytes and as driver calls, but not as segments or split blocks.
type MemoryStats struct {
	Allocation, AllocatedBytes        PoolStat // blocks that the program holds
	Active, ActiveBytes               PoolStat // those, and freed ones that another stream still uses
	RequestedBytes                    PoolStat // the sizes asked for the active blocks
	Segment, ReservedBytes            PoolStat // what has been taken from the driver
	InactiveSplit, InactiveSplitBytes PoolStat // free blocks that share a segment with others

	// Blocks and segments of at least MaxSplitSize bytes, which is -1 for no limit.
	OversizeAllocations, OversizeSegments Stat
	MaxSplitSize                          int64

	AllocRetries   int64 // allocations that had to empty the cache
	OOMs           int64 // and those that failed
	OOMRejections  int64 // of which these failed at once, for FailAtCap
	SyncAllStreams int64 // times that the cache was emptied
	DeviceAllocs   int64 // calls to the driver
	DeviceFrees    int64

	Leaks int64 // buffers that were dropped without Free, and collected

	ReservedBytesByPool map[uint64]PoolStat // for each private pool that is open or has memory
	Backend             map[string]int64    // the backend's own statistics, if it has any
}

// MemoryStats returns the statistics of the device's memory.
func (d *Device) MemoryStats() MemoryStats {
	stats := d.heapStats(&d.orZero().memory)
	if reporter, ok := d.orZero().driver.(driver.MemoryReporter); ok && d.check() == nil {
		stats.Backend = reporter.MemoryStats()
	}
	return stats
}

// PinnedMemoryStats returns the statistics of the host memory that the device has
// pinned, which includes what uploads and downloads pass through.
func (d *Device) PinnedMemoryStats() MemoryStats { return d.heapStats(&d.orZero().pinned) }

func (d *Device) heapStats(h *heap) MemoryStats {
	if d.check() != nil {
		return MemoryStats{}
	}
	s := h.allocator.Stats()
	of := func(q alloc.Quantity) PoolStat { return poolStat(s.Of[q]) }
	stats := MemoryStats{
		Allocation: of(alloc.Allocation), AllocatedBytes: of(alloc.AllocatedBytes),
		Active: of(alloc.Active), ActiveBytes: of(alloc.ActiveBytes), RequestedBytes: of(alloc.RequestedBytes),
		Segment: of(alloc.Segment), ReservedBytes: of(alloc.ReservedBytes),
		InactiveSplit: of(alloc.InactiveSplit), InactiveSplitBytes: of(alloc.InactiveSplitBytes),
		OversizeAllocations: Stat(s.OversizeAllocations), OversizeSegments: Stat(s.OversizeSegments), MaxSplitSize: int64(s.MaxSplitSize),
		AllocRetries: s.AllocRetries, OOMs: s.OOMs, OOMRejections: s.OOMRejections, SyncAllStreams: s.SyncAllStreams,
		DeviceAllocs: s.DeviceAllocs, DeviceFrees: s.DeviceFrees, Leaks: h.leaked.Load(),
	}
	if len(s.ReservedByPool) > 0 {
		stats.ReservedBytesByPool = map[uint64]PoolStat{}
	}
	for id, reserved := range s.ReservedByPool {
		stats.ReservedBytesByPool[id] = poolStat(reserved)
	}
	return stats
}

func poolStat(s [alloc.All + 1]alloc.Stat) PoolStat {
	return PoolStat{All: Stat(s[alloc.All]), Small: Stat(s[alloc.Small]), Large: Stat(s[alloc.Large])}
}

// ResetPeakMemoryStats sets each peak to its current level, pinned memory's too.
func (d *Device) ResetPeakMemoryStats() {
	if d.check() == nil {
		d.memory.allocator.ResetPeaks()
		d.pinned.allocator.ResetPeaks()
		if reporter, ok := d.driver.(driver.MemoryReporter); ok {
			reporter.ResetPeakMemoryStats()
		}
	}
}

// ResetAccumulatedMemoryStats zeroes the sums and the counts of events, pinned
// memory's too, and forgets the leaks.
func (d *Device) ResetAccumulatedMemoryStats() {
	if d.check() == nil {
		for _, h := range []*heap{&d.memory, &d.pinned} {
			h.allocator.ResetAccumulated()
			h.leaked.Store(0)
		}
		d.leaks.forget()
	}
}

// Flat returns the statistics under the keys of PyTorch's memory_stats, such as
// "allocated_bytes.all.peak". It adds "num_leaks", and the backend's own keys after "backend.".
func (s MemoryStats) Flat() map[string]int64 {
	flat := map[string]int64{
		"num_alloc_retries": s.AllocRetries, "num_ooms": s.OOMs, "num_sync_all_streams": s.SyncAllStreams,
		"num_device_alloc": s.DeviceAllocs, "num_device_free": s.DeviceFrees,
		"max_split_size": s.MaxSplitSize, "num_oom_rejections": s.OOMRejections, "num_leaks": s.Leaks,
	}
	add := func(prefix string, stat Stat) {
		flat[prefix+".current"], flat[prefix+".peak"] = stat.Current, stat.Peak
		flat[prefix+".allocated"], flat[prefix+".freed"] = stat.Allocated, stat.Freed
	}
	add("oversize_allocations", s.OversizeAllocations)
	add("oversize_segments", s.OversizeSegments)
	quantities := map[string]PoolStat{
		"allocation": s.Allocation, "allocated_bytes": s.AllocatedBytes,
		"active": s.Active, "active_bytes": s.ActiveBytes, "requested_bytes": s.RequestedBytes,
		"segment": s.Segment, "reserved_bytes": s.ReservedBytes,
		"inactive_split": s.InactiveSplit, "inactive_split_bytes": s.InactiveSplitBytes,
	}
	for id, stat := range s.ReservedBytesByPool {
		quantities[fmt.Sprint("reserved_bytes_by_private_pools.0_", id)] = stat
	}
	for key, value := range s.Backend {
		flat["backend."+key] = value
	}
	for name, stat := range quantities {
		add(name+".all", stat.All)
		add(name+".small_pool", stat.Small)
		add(name+".large_pool", stat.Large)
	}
	return flat
}
