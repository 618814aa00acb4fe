package trace

import (
	"slices"
	"sort"

	"github.com/accel/accel/snapshot"
)

// Segment is a segment for as long as it kept one size. Mapping or unmapping pages ends the segments that it
// touches, and begins others.
type Segment struct {
	Address    uint64
	Size       int64
	Stream     uint64
	Pool       snapshot.PoolID
	Expandable bool
	Stack      *snapshot.Stack

	Born int // the event that made it; -1 if it predates the history
	Died int // the event that ended it; the number of events if none did
}

func (s *Segment) end() uint64 { return s.Address + uint64(s.Size) }

// SegmentOf returns one of a device's last segments, as if no event had made or ended it.
func SegmentOf(d *snapshot.Device, s *snapshot.Segment) Segment {
	return Segment{s.Address, s.Size, s.Stream, s.Pool, s.Expandable, s.Stack, -1, len(d.Events)}
}

// Segments returns every segment that there was during a history, in no order. It finds them by undoing the events.
func Segments(d *snapshot.Device) []Segment {
	var r rewinder
	for i := range d.Segments {
		r.insert(len(r.present), SegmentOf(d, &d.Segments[i]))
	}
	for i := range slices.Backward(d.Events) {
		switch e := &d.Events[i]; {
		case Growth(e) > 0:
			r.undoGrowth(e, i)
		case Growth(e) < 0:
			r.undoRelease(e, i)
		}
	}
	return r.all
}

// rewinder goes back through a history, and so learns of a segment's end before its beginning.
type rewinder struct {
	all     []Segment
	present []int // indices into all, by address
}

func (r *rewinder) at(position int) *Segment { return &r.all[r.present[position]] }

// firstAfter returns the position of the first segment that ends after an address.
func (r *rewinder) firstAfter(address uint64) int {
	return sort.Search(len(r.present), func(i int) bool { return r.at(i).end() > address })
}

func (r *rewinder) insert(position int, s Segment) {
	r.present = slices.Insert(r.present, position, len(r.all))
	r.all = append(r.all, s)
}

// remove takes out the segment that an event began, and returns it as the model for those that the event ended.
func (r *rewinder) remove(position, event int) Segment {
	earlier := *r.at(position)
	earlier.Born, earlier.Died = -1, event
	r.at(position).Born = event
	r.present = slices.Delete(r.present, position, position+1)
	return earlier
}

// undoGrowth cuts the event's bytes out of the segments, and keeps what lies on either side.
func (r *rewinder) undoGrowth(e *snapshot.Event, event int) {
	end := e.Address + uint64(e.Size)
	position := r.firstAfter(e.Address)
	for position < len(r.present) && r.at(position).Address < end {
		grown := r.at(position)
		grown.Expandable = grown.Expandable || e.Action == snapshot.SegmentMap
		whole := r.remove(position, event)
		if e.Stack != nil {
			grown.Stack = e.Stack
		}
		if whole.Address < e.Address {
			below := whole
			below.Size = int64(e.Address - whole.Address)
			r.insert(position, below)
			position++
		}
		if whole.end() > end {
			above := whole
			above.Address, above.Size = end, int64(whole.end()-end)
			r.insert(position, above)
			return
		}
	}
}

// undoRelease puts the event's bytes back. Pages join the mapped pages beside them; a whole segment never joins another.
func (r *rewinder) undoRelease(e *snapshot.Event, event int) {
	s := Segment{
		Address: e.Address, Size: e.Size, Stream: e.Stream, Pool: BlockOf(e, event).Pool,
		Expandable: e.Action == snapshot.SegmentUnmap, Born: -1, Died: event,
	}
	position := r.firstAfter(s.Address)
	if s.Expandable && position < len(r.present) && r.at(position).Expandable && r.at(position).Address == s.end() {
		above := r.remove(position, event)
		above.Address, above.Size = s.Address, s.Size+above.Size
		s = above
	}
	if s.Expandable && position > 0 && r.at(position-1).Expandable && r.at(position-1).end() == s.Address {
		position--
		below := r.remove(position, event)
		below.Size += s.Size
		s = below
	}
	r.insert(position, s)
}
