package snapshot

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/accel/accel/internal/base/headroom"
	"github.com/accel/accel/internal/memtools/pickle"
)

// outermost returns the record of the snapshot that a pickle's root stands for.
func (f *folder) outermost(root pickle.Value) (snapshotRecord, error) {
	switch root.Kind() {
	case kindSnapshot:
		return *f.snapshots.at(root), nil
	case kindEmpty:
		return snapshotRecord{}, nil
	case kindFault:
		return snapshotRecord{}, errors.New("not a valid memory snapshot: " + *f.faults.at(root))
	case kindList:
		l := *f.lists.at(root)
		if first := l.runs[0].first; first.Kind() != kindSegment {
			return snapshotRecord{}, fmt.Errorf("not a memory snapshot: the pickle holds a list that begins with %s", describe(first))
		}
		return snapshotRecord{segments: l}, nil
	}
	return snapshotRecord{}, fmt.Errorf(`not a memory snapshot: the pickle holds %s, and no "segments" or "device_traces"`, describe(root))
}

// fewRecords is how many take too little memory to ask about.
const fewRecords = 1 << 16

// checkExpansion counts the records with each shared list as often as it is used. A record written
// out takes two bytes or more, so only lists shared many times over can outnumber the bytes.
func (f *folder) checkExpansion(record snapshotRecord, length int64) error {
	records := int64(record.segments.length)
	for _, v := range record.segments.all {
		records += int64(f.segments.at(v).blocks.length)
	}
	for _, v := range record.traces.all {
		if v.Kind() == kindList {
			records += int64(f.lists.at(v).length)
		}
	}
	switch {
	case record.traces.length > maxDevices:
		return fmt.Errorf("the snapshot has traces for %d devices, and the limit is %d", record.traces.length, maxDevices)
	case records > pickle.MaxItems:
		return fmt.Errorf("the snapshot has %d events, segments and blocks, and the limit is %d", records, pickle.MaxItems)
	case records > max(length, 1<<20):
		return fmt.Errorf("shared references expand the pickle's %d bytes to %d records, and the limit is one for each byte", length, records)
	case records > fewRecords: // which may be in many small lists
		return headroom.Check[Event](int(records))
	}
	return nil
}

type deviceSet map[int]*Device

func (s deviceSet) at(index int) *Device {
	if s[index] == nil {
		s[index] = &Device{Index: index}
	}
	return s[index]
}

// assemble builds the snapshot from the records of a pickle of some length.
func (f *folder) assemble(root pickle.Value, length int64) (*Snapshot, error) {
	record, err := f.outermost(root)
	if err == nil {
		err = f.checkExpansion(record, length)
	}
	if err != nil {
		return nil, err
	}
	devices := deviceSet{}
	for _, v := range record.mark.devices.all {
		*devices.at(f.devices.at(v).Index) = *f.devices.at(v)
	}
	var reserved int64
	for _, v := range record.segments.all {
		segment, err := f.assembleSegment(f.segments.at(v))
		if err != nil {
			return nil, err
		}
		reserved += segment.Size
		if reserved > maxSize {
			return nil, errors.New("not a valid memory snapshot: its segments add up to more than 4 PiB")
		}
		device := devices.at(f.segments.at(v).device)
		if device.Segments, err = headroom.Grow(device.Segments, 1); err != nil {
			return nil, err
		}
		device.Segments = append(device.Segments, segment)
	}
	for index, v := range record.traces.all {
		if v.Kind() == kindList {
			if devices.at(index).Events, err = f.assembleTrace(*f.lists.at(v)); err != nil {
				return nil, err
			}
		}
	}

	s := &Snapshot{Settings: record.settings, Backend: record.mark.backend, Unread: record.unread}
	s.Settings.Policy = record.mark.policy
	if s.Annotations, err = headroom.Grow(s.Annotations, record.annotations.length); err != nil {
		return nil, err
	}
	for _, v := range record.annotations.all {
		s.Annotations = append(s.Annotations, *f.annotations.at(v))
	}
	for _, index := range slices.Sorted(maps.Keys(devices)) {
		slices.SortStableFunc(devices[index].Segments, func(a, b Segment) int { return cmp.Compare(a.Address, b.Address) })
		s.Devices = append(s.Devices, *devices[index])
	}
	return s, nil
}

func (f *folder) assembleTrace(trace list) ([]Event, error) {
	if first := trace.runs[0].first; first.Kind() != kindEvent {
		return nil, fmt.Errorf(`not a valid memory snapshot: a trace holds %s, not an event with an "action"`, describe(first))
	}
	events, err := headroom.Grow([]Event(nil), trace.length)
	if err != nil {
		return nil, err
	}
	for _, v := range trace.all {
		events = append(events, *f.events.at(v))
	}
	return events, nil
}

func (f *folder) assembleSegment(record *segmentRecord) (Segment, error) {
	segment := record.Segment
	var err error
	if segment.Blocks, err = headroom.Grow(segment.Blocks, record.blocks.length); err != nil {
		return segment, err
	}
	var covered int64
	add := func(block blockRecord) {
		if !block.hasAddress {
			block.Address = segment.Address + uint64(covered)
		}
		segment.Blocks = append(segment.Blocks, block.Block)
		covered = min(covered+block.Size, maxSize+1)
	}
	for _, v := range record.blocks.all {
		add(*f.blocks.at(v))
	}
	if record.blocks.length == 0 { // a file cut down to its segments still says how full each is
		if record.allocated > 0 {
			add(blockRecord{Block: Block{Size: record.allocated, Requested: record.allocated, State: Allocated}})
		}
		if covered < segment.Size {
			add(blockRecord{Block: Block{Size: segment.Size - covered}})
		}
	}
	if !record.hasSize {
		segment.Size = covered
	}
	if covered > segment.Size {
		return segment, fmt.Errorf("not a valid memory snapshot: the segment at %#x has %d bytes, and its blocks have %d", segment.Address, segment.Size, covered)
	}
	return segment, nil
}
