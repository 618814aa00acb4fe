package metrics

import (
	"math"
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/accel/accel"
)

// A family is one metric, and how to read it from statistics of type S.
type family[S any] struct {
	desc *prometheus.Desc
	kind prometheus.ValueType
	read func(*S) int64
}

// labelled returns a maker of families with those labels. A name that ends in "_total" is a counter.
func labelled[S any](labels ...string) func(name, help string, read func(*S) int64) family[S] {
	return func(name, help string, read func(*S) int64) family[S] {
		kind := prometheus.GaugeValue
		if strings.HasSuffix(name, "_total") {
			kind = prometheus.CounterValue
		}
		return family[S]{prometheus.NewDesc("accel_"+name, help, labels, nil), kind, read}
	}
}

type (
	driverStats struct {
		free, total int64
		fraction    float64
	}
	memoryStats = accel.MemoryStats
	streamStats = accel.StreamStats
)

var (
	ofDriver = labelled[driverStats]("device")
	ofMemory = labelled[memoryStats]("device", "memory")
	ofStream = labelled[streamStats]("device")
)

var deviceInfo = prometheus.NewDesc("accel_device_info", "Always 1; the labels name the hardware and the allocator's policy.",
	[]string{"device", "model", "policy"}, nil)

var fallbackInfo = prometheus.NewDesc("accel_fallback_info", "Always 1; the labels name a slower way that the device's work has taken, and why.",
	[]string{"device", "kind", "cause"}, nil)

var driverFamilies = []family[driverStats]{
	ofDriver("device_capacity_bytes", "The device's memory.",
		func(s *driverStats) int64 { return s.total }),
	ofDriver("device_free_bytes", "Memory that no process holds, according to the driver.",
		func(s *driverStats) int64 { return s.free }),
	ofDriver("device_limit_bytes", "The most that this process may reserve.",
		func(s *driverStats) int64 { return int64(math.Round(s.fraction * float64(s.total))) }),
}

var memoryFamilies = []family[memoryStats]{
	ofMemory("memory_requested_bytes", "The sizes asked for the active blocks.",
		func(s *memoryStats) int64 { return s.RequestedBytes.All.Current }),
	ofMemory("memory_allocated_bytes", "Blocks that the program holds.",
		func(s *memoryStats) int64 { return s.AllocatedBytes.All.Current }),
	ofMemory("memory_active_bytes", "Blocks that the program holds, or that a stream still uses.",
		func(s *memoryStats) int64 { return s.ActiveBytes.All.Current }),
	ofMemory("memory_reserved_bytes", "Memory taken from the driver, the cache included.",
		func(s *memoryStats) int64 { return s.ReservedBytes.All.Current }),
	ofMemory("memory_inactive_split_bytes", "Free blocks that share a segment with others.",
		func(s *memoryStats) int64 { return s.InactiveSplitBytes.All.Current }),
	ofMemory("memory_allocated_peak_bytes", "The most allocated since the peaks were reset.",
		func(s *memoryStats) int64 { return s.AllocatedBytes.All.Peak }),
	ofMemory("memory_reserved_peak_bytes", "The most reserved since the peaks were reset.",
		func(s *memoryStats) int64 { return s.ReservedBytes.All.Peak }),
	ofMemory("memory_buffers", "Buffers that the program holds.",
		func(s *memoryStats) int64 { return s.Allocation.All.Current }),
	ofMemory("memory_allocations_total", "Buffers allocated.",
		func(s *memoryStats) int64 { return s.Allocation.All.Allocated }),
	ofMemory("memory_allocation_bytes_total", "Bytes allocated, whether since freed or not.",
		func(s *memoryStats) int64 { return s.AllocatedBytes.All.Allocated }),
	ofMemory("memory_driver_allocations_total", "Calls to the driver for memory.",
		func(s *memoryStats) int64 { return s.DeviceAllocs }),
	ofMemory("memory_driver_frees_total", "Calls that gave memory back to the driver.",
		func(s *memoryStats) int64 { return s.DeviceFrees }),
	ofMemory("memory_retries_total", "Allocations that had to empty the cache.",
		func(s *memoryStats) int64 { return s.AllocRetries }),
	ofMemory("memory_ooms_total", "Allocations that failed for want of memory.",
		func(s *memoryStats) int64 { return s.OOMs }),
	ofMemory("memory_leaks_total", "Buffers that were dropped without Free, and collected.",
		func(s *memoryStats) int64 { return s.Leaks }),
}

var streamFamilies = []family[streamStats]{
	ofStream("streams_open", "Open streams, with the default one.",
		func(s *streamStats) int64 { return int64(s.Open) }),
	ofStream("streams_busy", "Streams with unfinished work, closed ones too.",
		func(s *streamStats) int64 { return int64(s.Busy) }),
	ofStream("streams_opened_total", "Streams opened.",
		func(s *streamStats) int64 { return s.Opened }),
	ofStream("stream_operations_total", "Launches, copies, fills and waits queued.",
		func(s *streamStats) int64 { return s.Operations }),
	ofStream("stream_inserted_waits_total", "Waits put between streams that the program had not ordered.",
		func(s *streamStats) int64 { return s.InsertedWaits }),
}
