package alloc

import (
	"cmp"
	"fmt"
	"math/bits"
)

// Policy is how an allocator takes memory from its source.
type Policy string

// The policies.
const (
	Paged   Policy = "paged"
	PyTorch Policy = "pytorch"
)

const divisionSlots = 16

// Settings are those of accel.AllocatorSettings, which converts to this type and explains
// them. The zero value is the default.
type Settings struct {
	Policy         Policy
	MemoryFraction *float64
	FailAtCap      bool
	Divisions      [divisionSlots]int

	ExpandableSegments         bool
	MaxSplitSize               int
	MaxNonSplitRounding        int
	LargeSegmentSize           int
	SegmentSizes               string
	GarbageCollectionThreshold float64
}

func (s Settings) clone() Settings {
	if s.MemoryFraction != nil {
		s.MemoryFraction = new(*s.MemoryFraction)
	}
	return s
}

// maxSetting is the most bytes that a setting may have, so that sums cannot overflow.
const maxSetting = 1 << 56

// check names a wrong setting by its key.
func (s Settings) check() error {
	large := cmp.Or(s.LargeSegmentSize, largeSegment)
	isSize := func(size, least int) bool { return size == 0 || least <= size && size <= maxSetting && size%mib == 0 }
	for _, rule := range []struct {
		key   string
		holds bool
	}{
		{"policy", s.Policy == "" || s.Policy == Paged || s.Policy == PyTorch},
		{"per_process_memory_fraction", s.MemoryFraction == nil || 0 <= *s.MemoryFraction && *s.MemoryFraction <= 1},
		{"large_segment_size_mb", isSize(s.LargeSegmentSize, sharedLimit+1)},
		{"max_split_size_mb", isSize(s.MaxSplitSize, large)},
		{"max_non_split_rounding_mb", isSize(s.MaxNonSplitRounding, large)},
		{"segment_sizes", s.SegmentSizes == "" || s.SegmentSizes == "cuda" || s.SegmentSizes == "mlu"},
		{"garbage_collection_threshold", 0 <= s.GarbageCollectionThreshold && s.GarbageCollectionThreshold < 1},
		{"roundup_power2_divisions", s.hasValidDivisions()},
	} {
		if !rule.holds {
			o := findOption(rule.key)
			return o.refuse(rule.key + ":" + o.format(&s))
		}
	}
	return nil
}

func (s Settings) hasValidDivisions() bool {
	for _, d := range s.Divisions {
		if d != 0 && (!isPowerOfTwo(d) || d > 1<<30) {
			return false
		}
	}
	return true
}

func isPowerOfTwo(n int) bool { return n > 0 && bits.OnesCount(uint(n)) == 1 }

// String returns the settings that are not the default, in the grammar of [Settings.Apply].
func (s Settings) String() string {
	text := ""
	for _, o := range options {
		if o.format != nil && o.format(&s) != o.format(&Settings{}) {
			text += fmt.Sprintf(",%s:%s", o.key, o.format(&s))
		}
	}
	return text[min(1, len(text)):]
}

// Idle returns the keys of the settings that have no effect as things are, each with why.
func (a *Allocator) Idle() (notes []string) {
	s := a.Settings()
	policy := a.Policy()
	for _, o := range options {
		if o.format == nil || o.format(&s) == o.format(&Settings{}) {
			continue
		}
		switch {
		case o.pytorchOnly && policy == Paged:
			notes = append(notes, o.key+" applies only with policy:pytorch")
		case o.key == "expandable_segments" && a.page == 0:
			notes = append(notes, o.key+" needs virtual memory, which the driver lacks")
		case (o.key == "garbage_collection_threshold" || o.key == "throw_on_cudamalloc_oom") && (s.MemoryFraction == nil || *s.MemoryFraction == 1):
			notes = append(notes, o.key+" applies only with a per_process_memory_fraction below 1")
		}
	}
	return notes
}
