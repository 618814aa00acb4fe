package alloc

import (
	"cmp"
	"math"
	"math/bits"

	"github.com/accel/accel/driver"
)

const (
	mib = 1 << 20

	blockUnit    = 512      // every block is a multiple of this
	smallLimit   = 1 * mib  // the largest block of the small class
	smallSegment = 2 * mib  // what the small class takes at a time
	sharedLimit  = 10 * mib // blocks of this size get a segment of their own
	largeSegment = 20 * mib // what the others share, by default
	segmentUnit  = 2 * mib

	unlimited = math.MaxInt

	// MaxRequest is the first size that is refused without a look at the device.
	MaxRequest = 1 << 60
)

// MLUSizes returns the segment sizes of Cambricon's PyTorch.
func MLUSizes() driver.SegmentSizes {
	return driver.SegmentSizes{
		Tiers:               []driver.SegmentTier{{MaxBlock: 16 * mib, Segment: 32 * mib}, {MaxBlock: 32*mib - 1, Segment: 64 * mib}},
		MaxNonSplitRounding: 64 * mib,
	}
}

func cudaSizes(large int) driver.SegmentSizes {
	return driver.SegmentSizes{
		Tiers:               []driver.SegmentTier{{MaxBlock: smallLimit, Segment: smallSegment}, {MaxBlock: sharedLimit - 1, Segment: large}},
		MaxNonSplitRounding: large,
	}
}

// growth is how the allocator takes more from its source.
type growth uint8

const (
	bySegment     growth = iota
	byOwnPages           // PyTorch's expandable segments
	bySharedPages        // the paged policy
)

// rules are the settings as they apply to one source.
type rules struct {
	growth       growth
	exact        bool
	divides      bool
	maxSplit     int
	maxRounding  int
	limit        int // on reserved bytes
	collectAbove int
	pages        [2]int // by class
	tiers        []driver.SegmentTier
	divisions    [divisionSlots]int
}

func (a *Allocator) rulesFor(s Settings) rules {
	large := cmp.Or(s.LargeSegmentSize, largeSegment)
	sizes := cudaSizes(large)
	if s.SegmentSizes == "mlu" {
		sizes = MLUSizes()
	} else if s.SegmentSizes == "" && a.sizes != nil {
		sizes = *a.sizes
	}
	r := rules{exact: a.config.Exact, maxSplit: unlimited, limit: unlimited, collectAbove: unlimited, tiers: sizes.Tiers}
	if s.MemoryFraction != nil && *s.MemoryFraction < 1 {
		r.limit = int(math.Round(*s.MemoryFraction * float64(a.config.Capacity))) // a byte too few could cost a whole page
	}
	if r.exact {
		return r
	}
	r.divisions, r.divides = s.Divisions, s.Divisions != [divisionSlots]int{}
	if a.policyFor(s) == Paged {
		page := max(a.page, segmentUnit)
		r.growth, r.pages = bySharedPages, [2]int{page, page}
		return r
	}
	r.maxSplit = cmp.Or(s.MaxSplitSize, unlimited)
	r.maxRounding = cmp.Or(s.MaxNonSplitRounding, sizes.MaxNonSplitRounding)
	if s.ExpandableSegments && a.page > 0 {
		r.growth = byOwnPages
		r.pages = [2]int{roundUp(smallSegment, a.page), roundUp(large, a.page)}
	}
	if r.limit != unlimited && s.GarbageCollectionThreshold > 0 {
		r.collectAbove = int(s.GarbageCollectionThreshold * float64(r.limit))
	}
	return r
}

func (a *Allocator) policyFor(s Settings) Policy {
	if a.page == 0 || a.config.Exact {
		return PyTorch
	}
	return cmp.Or(s.Policy, a.defaultPolicy, Paged)
}

func (r *rules) round(size int) int {
	if r.divides || r.exact {
		return r.roundUnusually(size)
	}
	return (size + blockUnit - 1) &^ (blockUnit - 1)
}

func (r *rules) roundUnusually(size int) int {
	if r.exact {
		return size
	}
	power := bits.Len(uint(size)) - 1
	if d := r.divisions[min(max(power-20, 0), divisionSlots-1)]; d > 1 && size > blockUnit*d {
		return roundUp(size, 1<<power/d)
	}
	return roundUp(size, blockUnit)
}

func (r *rules) segmentSize(rounded int) int {
	if r.exact {
		return rounded
	}
	for _, tier := range r.tiers {
		if rounded <= tier.MaxBlock {
			return max(tier.Segment, rounded)
		}
	}
	return roundUp(rounded, segmentUnit)
}

func roundUp(n, unit int) int { return (n + unit - 1) / unit * unit }
