package accel

import (
	"fmt"
	"os"
	"strings"
	"sync"

	"github.com/accel/accel/internal/core/alloc"
)

// AllocatorPolicy is how the caching allocator takes memory from a driver.
type AllocatorPolicy string

// The policies.
const (
	// PagedPolicy grows ranges of addresses by small pages, and lets a stream reuse what
	// another has finished with. It is the default where the driver has virtual memory, except on hip.
	PagedPolicy AllocatorPolicy = "paged"

	// PyTorchPolicy takes the segments that PyTorch would.
	PyTorchPolicy AllocatorPolicy = "pytorch"
)

// AllocatorSettings are the options of a device's caching allocator. The zero value is the
// default. Each comment begins with the field's key in ACCEL_ALLOC_CONF. Sizes are in bytes,
// and are whole MiB.
type AllocatorSettings struct {
	// policy: "" is the best that the device has.
	Policy AllocatorPolicy

	// per_process_memory_fraction: caps reserved memory at this part of the device's total,
	// from 0 to 1. Nil, like 1, is no cap.
	MemoryFraction *float64

	// throw_on_cudamalloc_oom: a request that would pass the cap fails at once, with the
	// cache left as it is.
	FailAtCap bool

	// roundup_power2_divisions: requests from 2^i MiB are rounded up to one of Divisions[i]
	// steps between two powers of two. Each is 0 or a power of two.
	Divisions [16]int

	// The rest apply only under [PyTorchPolicy].

	// expandable_segments: each stream grows a range of its own by 20 MiB pages.
	ExpandableSegments bool

	// max_split_size_mb: blocks of this size are never split. Zero is no limit.
	MaxSplitSize int

	// max_non_split_rounding_mb: how much too large such a block may be for a request.
	MaxNonSplitRounding int

	// large_segment_size_mb: the segment that requests from 1 to 10 MiB share; 20 MiB by default.
	LargeSegmentSize int

	// segment_sizes: "cuda" or "mlu" for those of that vendor, "" for the backend's own.
	SegmentSizes string

	// garbage_collection_threshold: above this part of the cap, the longest unused segments
	// are given back before another is taken. Zero is off.
	GarbageCollectionThreshold float64
}

// String returns the settings that are not the default, as [Device.ConfigureAllocator]
// takes them.
func (s AllocatorSettings) String() string { return s.internal().String() }

func (s AllocatorSettings) internal() alloc.Settings {
	return alloc.Settings{
		Policy: alloc.Policy(s.Policy), MemoryFraction: s.MemoryFraction, FailAtCap: s.FailAtCap, Divisions: s.Divisions,
		ExpandableSegments: s.ExpandableSegments, MaxSplitSize: s.MaxSplitSize, MaxNonSplitRounding: s.MaxNonSplitRounding,
		LargeSegmentSize: s.LargeSegmentSize, SegmentSizes: s.SegmentSizes, GarbageCollectionThreshold: s.GarbageCollectionThreshold,
	}
}

const allocConfVariable = "ACCEL_ALLOC_CONF"

// settingsOrigin orders changes to a device's settings, and knows who made them.
type settingsOrigin struct {
	mu              sync.Mutex
	variable, calls bool
}

func (d *Device) configureFromEnvironment() error {
	conf := os.Getenv(allocConfVariable)
	settings, err := alloc.Settings{}.Apply(conf)
	if err == nil {
		err = d.memory.allocator.Configure(settings)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", allocConfVariable, err)
	}
	d.origin.variable = strings.TrimSpace(conf) != ""
	return nil
}

// AllocatorSettings returns the settings as they were given.
func (d *Device) AllocatorSettings() AllocatorSettings {
	if d.check() != nil {
		return AllocatorSettings{}
	}
	s := d.memory.allocator.Settings()
	return AllocatorSettings{
		AllocatorPolicy(s.Policy), s.MemoryFraction, s.FailAtCap, s.Divisions, s.ExpandableSegments, s.MaxSplitSize,
		s.MaxNonSplitRounding, s.LargeSegmentSize, s.SegmentSizes, s.GarbageCollectionThreshold,
	}
}

// SetAllocatorSettings replaces all the settings, or none if one is wrong. They apply to
// later allocations of device memory; what is already reserved stays.
func (d *Device) SetAllocatorSettings(settings AllocatorSettings) error {
	return d.changeSettings("Device.SetAllocatorSettings", func(alloc.Settings) (alloc.Settings, error) {
		return settings.internal(), nil
	})
}

// ConfigureAllocator applies a string such as "policy:pytorch,max_split_size_mb:128", in the
// grammar of ACCEL_ALLOC_CONF and of PyTorch. As there, it first resets MaxSplitSize,
// MaxNonSplitRounding, Divisions and GarbageCollectionThreshold. A mistake changes nothing.
func (d *Device) ConfigureAllocator(conf string) error {
	return d.changeSettings("Device.ConfigureAllocator", func(s alloc.Settings) (alloc.Settings, error) { return s.Apply(conf) })
}

// SetMemoryFraction caps reserved memory at a part of the device's total, from 0 to 1. It
// frees nothing. With 1 there is no cap.
func (d *Device) SetMemoryFraction(fraction float64) error {
	return d.changeSettings("Device.SetMemoryFraction", func(s alloc.Settings) (alloc.Settings, error) {
		s.MemoryFraction = &fraction
		return s, nil
	})
}

// MemoryFraction returns the cap as a part of the device's total, or 1 if there is none.
func (d *Device) MemoryFraction() float64 {
	if fraction := d.AllocatorSettings().MemoryFraction; fraction != nil {
		return *fraction
	}
	return 1
}

func (d *Device) changeSettings(op string, change func(alloc.Settings) (alloc.Settings, error)) error {
	return d.do(op, func() error {
		d.origin.mu.Lock()
		defer d.origin.mu.Unlock()
		settings, err := change(d.memory.allocator.Settings())
		if err == nil {
			err = d.memory.allocator.Configure(settings)
		}
		if err != nil {
			return invalid("%v", err)
		}
		d.origin.calls = true
		return nil
	})
}

// AllocatorReport says what a device's allocator is doing, and why.
type AllocatorReport struct {
	Policy   AllocatorPolicy `json:"policy"`             // in force
	Settings string          `json:"settings,omitempty"` // those that are not the default
	Origin   string          `json:"origin"`             // "defaults", the variable, "the program", or both
	Notes    []string        `json:"notes,omitempty"`    // on settings that have no effect
}

// String returns the report on one line.
func (r AllocatorReport) String() string {
	text := string(r.Policy) + " policy, default settings"
	if r.Settings != "" {
		text = fmt.Sprintf("%s policy, %s (from %s)", r.Policy, r.Settings, r.Origin)
	}
	return strings.Join(append([]string{text}, r.Notes...), "; ")
}

// AllocatorReport returns the settings in force.
func (d *Device) AllocatorReport() AllocatorReport {
	if d.check() != nil {
		return AllocatorReport{}
	}
	d.origin.mu.Lock()
	defer d.origin.mu.Unlock()
	a := d.memory.allocator
	r := AllocatorReport{Policy: AllocatorPolicy(a.Policy()), Settings: a.Settings().String(), Origin: "defaults", Notes: a.Idle()}
	switch {
	case d.origin.variable && d.origin.calls:
		r.Origin = allocConfVariable + " and the program"
	case d.origin.variable:
		r.Origin = allocConfVariable
	case d.origin.calls:
		r.Origin = "the program"
	}
	return r
}
