package graph

import (
	"cmp"
	"slices"

	"github.com/accel/accel/internal/core/hazard"
)

// Footprint is what a whole replay does to one allocation. The zero value touches nothing.
type Footprint struct{ accesses []hazard.Access }

// Add notes the part of an access that is of one mode, Read or Write. An operation's reads come before its writes.
func (f *Footprint) Add(a hazard.Access, mode hazard.Mode) {
	if a.Mode&mode == 0 {
		return
	}
	a.Mode = mode
	const recent = 4
	if !slices.Contains(f.accesses[max(len(f.accesses)-recent, 0):], a) {
		f.accesses = append(f.accesses, a)
	}
}

// Accesses returns them with neighbours joined. It leaves out a read of what the graph has itself written, which no
// earlier fault can have spoiled.
func (f *Footprint) Accesses() []hazard.Access {
	written := newCoverage(f.accesses)
	var needed []hazard.Access
	for _, a := range f.accesses {
		if written.covers(a.Range) {
			continue
		}
		needed = append(needed, a)
		if a.Mode == hazard.Write && a.Gaps == 0 {
			written.add(a.Range)
		}
	}
	slices.SortFunc(needed, func(a, b hazard.Access) int {
		return cmp.Or(cmp.Compare(a.Mode, b.Mode), cmp.Compare(a.Gaps, b.Gaps), cmp.Compare(a.Begin, b.Begin), cmp.Compare(a.End, b.End))
	})
	var joined []hazard.Access
	for _, a := range slices.Compact(needed) {
		if last := len(joined) - 1; last >= 0 && a.Gaps == 0 && joined[last].Mode == a.Mode && a.Begin <= joined[last].End {
			joined[last].End = max(joined[last].End, a.End)
		} else {
			joined = append(joined, a)
		}
	}
	return joined
}

// coverage is a growing set of bytes, whose ranges begin and end at offsets that are known beforehand.
type coverage struct {
	offsets []int // sorted
	skip    []int // for each, itself if the bytes from it are not in the set, or else a later one to try
}

func newCoverage(accesses []hazard.Access) *coverage {
	c := &coverage{}
	for _, a := range accesses {
		c.offsets = append(c.offsets, a.Begin, a.End)
	}
	slices.Sort(c.offsets)
	c.offsets = slices.Compact(c.offsets)
	for i := range c.offsets {
		c.skip = append(c.skip, i)
	}
	return c
}

// firstGap returns the index of the first offset, from the one given, whose byte is not in the set.
func (c *coverage) firstGap(offset int) int {
	i, _ := slices.BinarySearch(c.offsets, offset)
	for c.skip[i] != i {
		c.skip[i] = c.skip[c.skip[i]]
		i = c.skip[i]
	}
	return i
}

func (c *coverage) covers(r hazard.Range) bool { return c.offsets[c.firstGap(r.Begin)] >= r.End }

func (c *coverage) add(r hazard.Range) {
	for i := c.firstGap(r.Begin); c.offsets[i] < r.End; i = c.firstGap(c.offsets[i]) {
		c.skip[i] = i + 1
	}
}
