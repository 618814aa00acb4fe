package view

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/accel/accel/internal/memtools/report"
	"github.com/accel/accel/internal/memtools/trace"
	"github.com/accel/accel/snapshot"
)

// device is a history as lifetimes. Moment n is the state after n events of the window.
type device struct {
	Index  int `json:"index"`
	Events int `json:"events"`
	Peak   int `json:"peak"` // a moment, which may be outside the window
	Window
	Regions  []string         `json:"regions"` // their addresses, which a script's numbers could not hold
	Blocks   columns          `json:"blocks"`
	Reserved []int64          `json:"reserved"` // moment and bytes in turn, at each change
	Segments columns          `json:"segments"` // with a negative size for memory that is given back
	OOMs     []report.Failure `json:"ooms"`
}

// columns holds runs of memory, each there from moment Born until before moment Died.
type columns struct {
	Born   []int   `json:"born"`
	Died   []int   `json:"died"`
	Region []int   `json:"region"`
	Offset []int64 `json:"offset"`
	Size   []int64 `json:"size"`
	Stack  []int   `json:"stack"`

	addresses []uint64
}

func newColumns() columns {
	return columns{Born: []int{}, Died: []int{}, Region: []int{}, Offset: []int64{}, Size: []int64{}, Stack: []int{}}
}

func (c *columns) add(born, died int, address uint64, size int64, stack int) int {
	c.Born = append(c.Born, born)
	c.Died = append(c.Died, died)
	c.Size = append(c.Size, size)
	c.Stack = append(c.Stack, stack)
	c.addresses = append(c.addresses, address)
	return len(c.Born) - 1
}

func (d *data) device(from *snapshot.Device, summary *report.Summary, w Window) device {
	out := device{Index: from.Index, Events: len(from.Events), Peak: summary.PeakEvent + 1 - w.From, Window: w, Blocks: newColumns(), Segments: newColumns(), OOMs: summary.OOMs}
	state := trace.Start(from)
	never := w.To - w.From + 1
	rows := map[uint64]int{}
	for i := range from.Events[:w.From] {
		state.Apply(&from.Events[i], i)
	}
	for _, address := range slices.Sorted(maps.Keys(state.Live)) {
		rows[address] = out.Blocks.add(0, never, address, state.Live[address].Size, d.stack(state.Live[address].Stack))
	}
	out.Reserved = []int64{0, state.Reserved}
	for i := range from.Events[w.From:w.To] {
		e, moment := &from.Events[w.From+i], i+1
		if row, live := rows[e.Address]; live && (e.Action == snapshot.Alloc || e.Action == state.Free) {
			out.Blocks.Died[row] = moment
			delete(rows, e.Address)
		}
		if e.Action == snapshot.Alloc {
			rows[e.Address] = out.Blocks.add(moment, never, e.Address, e.Size, d.stack(e.Stack))
		}
		if growth := trace.Growth(e); growth != 0 {
			out.Reserved = append(out.Reserved, int64(moment), out.Reserved[len(out.Reserved)-1]+growth)
		}
	}

	// The segments at a moment are the last ones, with each later change undone.
	for _, s := range from.Segments {
		out.Segments.add(0, never, s.Address, s.Size, 0)
	}
	for i := range from.Events[w.From:] {
		if e := &from.Events[w.From+i]; trace.Growth(e) != 0 {
			out.Segments.add(0, i+1, e.Address, -trace.Growth(e), 0)
		}
	}
	out.Regions = locate(&out.Blocks, &out.Segments)
	return out
}

// locate joins runs that overlap into regions, and gives each run its place in one.
func locate(tables ...*columns) (regions []string) {
	type run struct {
		table *columns
		row   int
	}
	var runs []run
	for _, c := range tables {
		c.Region, c.Offset = make([]int, len(c.Size)), make([]int64, len(c.Size))
		for row := range c.Size {
			runs = append(runs, run{c, row})
		}
	}
	slices.SortFunc(runs, func(a, b run) int { return cmp.Compare(a.table.addresses[a.row], b.table.addresses[b.row]) })
	var base, length uint64
	for _, r := range runs {
		address, size := r.table.addresses[r.row], r.table.Size[r.row]
		if len(regions) == 0 || address-base >= length {
			base = address
			length = 0
			regions = append(regions, fmt.Sprintf("%#x", address))
		}
		length = max(length, address-base+uint64(max(size, -size)))
		r.table.Region[r.row], r.table.Offset[r.row] = len(regions)-1, int64(address-base)
	}
	return regions
}
