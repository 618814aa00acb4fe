package accel

import (
	"cmp"
	"slices"

	"github.com/accel/accel/internal/base/setting"
	"github.com/accel/accel/internal/core/alloc"
	"github.com/accel/accel/snapshot"
)

// HistoryMode is how much a device remembers of its allocations.
type HistoryMode uint8

// The modes.
const (
	HistoryOff   HistoryMode = iota // nothing, at no cost
	HistoryState                    // where each live buffer was made
	HistoryFull                     // that, and the allocator's latest events
)

// HistoryStacks is which records get a stack.
type HistoryStacks uint8

// The choices, from the most to the fewest.
const (
	AllStacks   HistoryStacks = iota // every event has its own
	AllocStacks                      // a free shows where its buffer was made
	StateStacks                      // only live buffers have one
	NoStacks
)

// HistoryOptions are those of [Device.RecordMemoryHistory].
type HistoryOptions struct {
	Mode       HistoryMode
	Stacks     HistoryStacks
	StackDepth int // calls in a stack: 32 by default, and up to 1024

	// For HistoryFull.
	MaxEvents int               // older ones are dropped; 2^20 by default, at 64 bytes each
	Skip      []snapshot.Action // events to leave out
	Clear     bool              // forgets the events so far, as any other mode does
}

const (
	historyVariable = "ACCEL_MEMORY_HISTORY"
	maxStackDepth   = 1024
)

// RecordMemoryHistory changes what the device records from now on. A stack costs about a
// microsecond. ACCEL_MEMORY_HISTORY=state or full has history on from the start.
func (d *Device) RecordMemoryHistory(options HistoryOptions) error {
	return d.do("Device.RecordMemoryHistory", func() error { return d.recordHistory(options) })
}

func (d *Device) recordHistory(o HistoryOptions) error {
	switch {
	case o.Mode > HistoryFull || o.Stacks > NoStacks:
		return invalid("Mode %d or Stacks %d is not one of the constants", o.Mode, o.Stacks)
	case o.StackDepth < 0 || o.StackDepth > maxStackDepth:
		return invalid("StackDepth is %d, and must be from 0 to %d", o.StackDepth, maxStackDepth)
	case o.MaxEvents < 0:
		return invalid("MaxEvents is %d, which is negative", o.MaxEvents)
	case slices.ContainsFunc(o.Skip, func(a snapshot.Action) bool { return a == snapshot.Other || a > snapshot.Taken }):
		return invalid("Skip has an action that is never recorded")
	}
	var history alloc.History
	if o.Mode != HistoryOff {
		history.Stacks = alloc.AllStacks - alloc.Stacks(o.Stacks)
		history.StackDepth = cmp.Or(o.StackDepth, 32)
	}
	d.pinned.allocator.Record(history, true) // for its leaks and errors; it has no events
	if o.Mode == HistoryFull {
		history.Events = cmp.Or(o.MaxEvents, 1<<20)
		history.Skip = o.Skip
	}
	d.memory.allocator.Record(history, o.Clear)
	return nil
}

func (d *Device) recordHistoryFromEnvironment() error {
	modes := []string{HistoryOff: "off", HistoryState: "state", HistoryFull: "full"}
	mode, err := setting.Choice(historyVariable, modes...)
	if mode == "" {
		return err
	}
	return d.recordHistory(HistoryOptions{Mode: HistoryMode(slices.Index(modes, mode))})
}

// LabelMemoryHistory sets the text that later events carry, such as the number of a step.
func (d *Device) LabelMemoryHistory(text string) {
	if d.check() == nil {
		d.memory.allocator.Label(text)
	}
}
