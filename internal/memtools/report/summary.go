package report

import (
	"cmp"
	"maps"
	"slices"

	"github.com/accel/accel/internal/memtools/trace"
	"github.com/accel/accel/snapshot"
)

// Totals is a device's memory when the snapshot was taken.
type Totals struct {
	Segments    int   `json:"segments"`
	Reserved    int64 `json:"reserved_bytes"`
	Allocated   int64 `json:"allocated_bytes"`
	Requested   int64 `json:"requested_bytes"`
	PendingFree int64 `json:"pending_free_bytes"`
	Free        int64 `json:"free_bytes"`
	Fragmented  int64 `json:"fragmented_bytes"` // free, in segments that also have a live block
	LargestFree int64 `json:"largest_free_bytes"`
}

// Pool is the part of the totals that is in one private pool.
type Pool struct {
	ID snapshot.PoolID `json:"id"`
	Totals
}

// Summary is what a snapshot says of one device.
type Summary struct {
	Device int `json:"device"`
	Events int `json:"events"`
	Totals
	Fragmentation float64  `json:"fragmentation"` // Fragmented over Reserved
	Sites         []Holder `json:"sites"`
	PrivatePools  []Pool   `json:"private_pools,omitempty"`

	History string `json:"history"` // "off", "state" or "full"
	Wrapped bool   `json:"history_wrapped"`
	Dropped int64  `json:"dropped_events,omitempty"`
	Earlier int64  `json:"bytes_before_history"` // live at its first event

	// Missing are the actions that history left out. The peaks that need them are then only lower bounds.
	Missing []string `json:"missing_actions,omitempty"`
	gaps    trace.Gaps

	PeakRequested int64    `json:"peak_requested_bytes"`
	PeakReserved  int64    `json:"peak_reserved_bytes"`
	PeakEvent     int      `json:"peak_event"` // of PeakRequested; -1 is before the first
	PeakSites     []Holder `json:"peak_sites"`

	OOMCount int       `json:"oom_count"`
	OOMs     []Failure `json:"ooms"` // the latest
}

// maxFailures bounds a summary of a program that failed in a loop.
const maxFailures = 100

// measure adds up the segments, and the allocated blocks by site.
func measure(segments []snapshot.Segment, sites *Sites) (t Totals, bySite holders) {
	t.Segments, bySite = len(segments), holders{}
	for _, s := range segments {
		var free int64
		for _, b := range s.Blocks {
			switch b.State {
			case snapshot.Allocated:
				requested := cmp.Or(b.Requested, b.Size)
				t.Allocated, t.Requested = t.Allocated+b.Size, t.Requested+requested
				bySite.add(sites.Of(b.Stack), requested, 1)
			case snapshot.PendingFree:
				t.PendingFree += b.Size
			default:
				free, t.LargestFree = free+b.Size, max(t.LargestFree, b.Size)
			}
		}
		t.Reserved, t.Free = t.Reserved+s.Size, t.Free+free
		if free < s.Size {
			t.Fragmented += free
		}
	}
	return t, bySite
}

func privatePools(segments []snapshot.Segment, sites *Sites) (pools []Pool) {
	byPool := map[snapshot.PoolID][]snapshot.Segment{}
	for _, s := range segments {
		if s.Pool != (snapshot.PoolID{}) {
			byPool[s.Pool] = append(byPool[s.Pool], s)
		}
	}
	for id, own := range byPool {
		totals, _ := measure(own, sites)
		pools = append(pools, Pool{id, totals})
	}
	slices.SortFunc(pools, func(a, b Pool) int { return slices.Compare(a.ID[:], b.ID[:]) })
	return pools
}

// Summarize explains a device. A capacity above 0 stands in for the device's size, which PyTorch does not record.
func Summarize(d *snapshot.Device, fromAccel bool, capacity int64) Summary {
	sites := NewSites()
	start := trace.Start(d)
	totals, bySite := measure(d.Segments, sites)
	s := Summary{Device: d.Index, Events: len(d.Events), Totals: totals, Sites: bySite.largestFirst(), OOMs: []Failure{}}
	s.Fragmentation = float64(s.Fragmented) / float64(max(s.Reserved, 1))
	s.PrivatePools = privatePools(d.Segments, sites)
	s.gaps = trace.FindGaps(d)
	s.Missing = s.gaps.Names()
	s.judgeHistory(d, start, fromAccel)

	state := *start
	state.Live = maps.Clone(start.Live)
	s.PeakRequested, s.PeakReserved, s.PeakEvent = state.Requested, state.Reserved, -1
	for i := range d.Events {
		e := &d.Events[i]
		state.Apply(e, i)
		if state.Requested > s.PeakRequested {
			s.PeakRequested, s.PeakEvent = state.Requested, i
		}
		s.PeakReserved = max(s.PeakReserved, state.Reserved)
		if e.Action == snapshot.OutOfMemory {
			f := Failure{Event: i, Site: sites.Of(e.Stack), Request: e.Size, InUse: state.Requested, Reserved: state.Reserved, DeviceFree: -1}
			if e.Detail != nil {
				f.DeviceFree = e.Detail.DeviceFree
			}
			s.OOMCount++
			s.OOMs = append(s.OOMs[max(len(s.OOMs)+1-maxFailures, 0):], f)
			s.OOMs[len(s.OOMs)-1].mostReserved = s.PeakReserved
		}
	}
	for i := range s.OOMs {
		if s.Missing == nil {
			s.OOMs[i].judge(cmp.Or(capacity, d.TotalBytes), d.LimitBytes, fromAccel)
		} else {
			s.OOMs[i].judgeDespite(s.gaps, cmp.Or(capacity, d.TotalBytes))
		}
	}

	for i := range d.Events[:s.PeakEvent+1] {
		start.Apply(&d.Events[i], i)
	}
	atPeak := holders{}
	for _, b := range start.Live {
		site := sites.Of(b.Stack)
		if b.Pending {
			site = PendingSite
		}
		atPeak.add(site, b.Size, 1)
	}
	s.PeakSites = atPeak.largestFirst()
	s.dropUnfounded()
	return s
}

// KnowsBlocks reports whether history tells what was in use at each event.
func (s *Summary) KnowsBlocks() bool { return s.History == "full" && !s.gaps.InBlocks() }

// KnowsSegments reports whether history tells what was reserved at each event.
func (s *Summary) KnowsSegments() bool { return !s.gaps.InSegments() }

// dropUnfounded replaces the figures that rest on missing events with what is known to have been reached.
func (s *Summary) dropUnfounded() {
	if s.gaps.InBlocks() {
		s.PeakRequested, s.PeakEvent, s.PeakSites = s.Requested, s.Events-1, s.Sites
		s.Earlier, s.Wrapped = 0, s.Dropped > 0
	}
	if s.gaps.InSegments() {
		s.PeakReserved = max(s.Reserved, s.PeakRequested)
	}
}

// judgeHistory tells how much was recorded. PyTorch does not count the events that its ring drops, but a block
// that has a stack and no event was made while history was on.
func (s *Summary) judgeHistory(d *snapshot.Device, start *trace.State, fromAccel bool) {
	stacksBefore := false
	for _, b := range start.Live {
		stacksBefore = stacksBefore || b.Stack != nil
	}
	switch {
	case len(d.Events) > 1 || fromAccel && len(d.Events) > 0:
		s.History, s.Earlier, s.Dropped = "full", start.Requested, d.DroppedEvents
		s.Wrapped = d.DroppedEvents > 0 || !fromAccel && stacksBefore
	case stacksBefore || len(d.Events) > 0:
		s.History = "state"
	default:
		s.History = "off"
	}
}

// Difference is how a device changed from one snapshot to another. Each figure is the second's less the first's.
type Difference struct {
	Device int `json:"device"`
	Totals
	Before Totals   `json:"before"`
	After  Totals   `json:"after"`
	Sites  []Holder `json:"sites"` // those that changed
}

// Diff compares two states of a device.
func Diff(index int, before, after *snapshot.Device) Difference {
	sites := NewSites()
	a, lost := measure(before.Segments, sites)
	b, changes := measure(after.Segments, sites)
	for site, h := range lost {
		changes.add(site, -h.Bytes, -h.Blocks)
	}
	maps.DeleteFunc(changes, func(_ Site, h Holder) bool { return h.Bytes == 0 && h.Blocks == 0 })
	return Difference{Device: index, Before: a, After: b, Sites: changes.largestFirst(), Totals: Totals{
		b.Segments - a.Segments, b.Reserved - a.Reserved, b.Allocated - a.Allocated, b.Requested - a.Requested,
		b.PendingFree - a.PendingFree, b.Free - a.Free, b.Fragmented - a.Fragmented, b.LargestFree - a.LargestFree,
	}}
}
