package snapshot

import (
	"fmt"
	"math"
	"math/bits"
	"strconv"
	"strings"

	"github.com/accel/accel/internal/memtools/pickle"
)

// The identities hold strings by number, so that a long shared one is not hashed again and again.
type (
	frameIdentity struct {
		function, file pickle.Value
		line           int
	}
	detailIdentity struct {
		deviceFree                                        int64
		pool                                              PoolID
		compileContext, userMetadata, category, otherName pickle.Value
	}
)

type (
	blockRecord struct {
		Block
		hasAddress bool
	}
	segmentRecord struct {
		Segment
		device    int
		blocks    list
		hasSize   bool
		allocated int64
	}
	markRecord struct {
		backend, policy string
		devices         list
	}
	snapshotRecord struct {
		segments, traces, annotations list
		settings                      Settings
		mark                          markRecord
		unread                        []string
	}
)

func (f *folder) Dict(pairs []pickle.Value) pickle.Value {
	f.load(pairs)
	var v pickle.Value
	switch {
	case f.has(keySegments) && !f.has(keyAction) || f.has(keyDeviceTraces):
		v = f.foldSnapshot()
	case f.has(keyAction):
		v = f.foldEvent()
	case f.has(keyTotalSize) || f.has(keyBlocks):
		v = f.foldSegment()
	case f.has(keyState) || f.has(keyHistory):
		v = f.foldBlock()
	case f.has(keyRealSize):
		v = f.blocks.add(kindHistory, blockRecord{Block: Block{Requested: f.size(keyRealSize), Stack: f.stack()}})
	case f.has(keyStage):
		v = f.annotations.add(kindAnnotation, Annotation{
			Name: f.label(keyName), End: f.label(keyStage) == "END", Device: int(f.clamped(keyDevice)), UnixMicros: f.clamped(keyTime),
		})
	case f.has(keyFilename) || f.has(keyName) || f.has(keyLine):
		frame := Frame{Function: f.text(keyName), File: f.text(keyFilename), Line: int(f.clamped(keyLine))}
		v = f.frames.intern(kindFrame, frameIdentity{f.get(keyName), f.get(keyFilename), frame.Line}, frame)
	case f.has(keyFormatVersion):
		v = f.foldMark()
	case f.has(keyTotalBytes):
		v = f.devices.add(kindDevice, Device{
			Index: f.device(), TotalBytes: f.bounded(keyTotalBytes, math.MaxInt64),
			LimitBytes: f.bounded(keyLimitBytes, math.MaxInt64), DroppedEvents: f.bounded(keyDroppedEvents, math.MaxInt64),
		})
	default:
		v = f.foldSettings(pairs)
	}
	if f.fault != "" {
		return f.faulty(f.fault)
	}
	return v
}

func (f *folder) stack() *Stack {
	if v := f.expect(keyFrames, kindStack); v != 0 {
		return f.stacks.at(v)
	}
	return nil
}

func (f *folder) pool(k key) PoolID {
	if v := f.get(k); v.Kind() == kindPair {
		return *f.pairs.at(v)
	}
	return PoolID{}
}

func (f *folder) foldEvent() pickle.Value {
	event := Event{Address: f.handle(keyAddr), Stream: f.handle(keyStream), UnixMicros: f.clamped(keyTime), Stack: f.stack()}
	detail := Detail{Pool: f.pool(keyPoolID), UserMetadata: f.label(keyUserMetadata), Category: f.label(keyCategory)}
	if context := f.label(keyCompileContext); context != "N/A" {
		detail.CompileContext = context
	}
	if name := f.get(keyAction); name.Kind() == pickle.String && name.Index() >= int(keyCount) && name.Index() < len(words) {
		event.Action = Alloc + Action(name.Index()-int(keyCount))
	}
	switch event.Action {
	case Other:
		event.Size = f.clamped(keySize)
		detail.ActionName = f.text(keyAction)
	case OutOfMemory:
		event.Size = f.bounded(keySize, math.MaxInt64)
		detail.DeviceFree = -1
		if f.has(keyDeviceFree) {
			detail.DeviceFree = max(f.clamped(keyDeviceFree), -1)
		}
	default:
		event.Size = f.size(keySize)
	}
	if event.Action == OutOfMemory || detail != (Detail{}) {
		identity := detailIdentity{detail.DeviceFree, detail.Pool, f.get(keyCompileContext), f.get(keyUserMetadata), f.get(keyCategory), f.get(keyAction)}
		event.Detail = f.details.at(f.details.intern(kindDict, identity, detail))
	}
	return f.events.add(kindEvent, event)
}

func (f *folder) foldBlock() pickle.Value {
	block := Block{Address: f.handle(keyAddress), Size: f.size(keySize), Stack: f.stack()}
	switch state := f.text(keyState); state {
	case "inactive":
	case "active_allocated":
		block.State = Allocated
	case "active_pending_free", "active_awaiting_free":
		block.State = PendingFree
	default:
		f.fail(fmt.Sprintf("a block has the unknown state %.40q", state))
	}
	if !f.has(keySize) {
		f.fail(`a block has no "size"`)
	}
	block.Requested = block.Size
	if history := f.listOf(keyHistory, kindHistory); history.length > 0 {
		latest := f.blocks.at(history.runs[0].first)
		block.Requested = latest.Requested
		if block.Stack == nil {
			block.Stack = latest.Stack
		}
	}
	if f.has(keyRequestedSize) {
		block.Requested = f.size(keyRequestedSize)
	}
	return f.blocks.add(kindBlock, blockRecord{block, f.has(keyAddress)})
}

func (f *folder) foldSegment() pickle.Value {
	return f.segments.add(kindSegment, segmentRecord{
		Segment: Segment{
			Address: f.handle(keyAddress), Size: f.size(keyTotalSize), Stream: f.handle(keyStream),
			Pool: f.pool(keySegmentPoolID), Small: f.label(keySegmentType) == "small",
			Expandable: f.flag(keyIsExpandable), Stack: f.stack(),
		},
		device: f.device(), blocks: f.listOf(keyBlocks, kindBlock),
		hasSize: f.has(keyTotalSize), allocated: f.size(keyAllocatedSize),
	})
}

// foldSettings folds the allocator's settings, the table of divisions inside them, or a
// dictionary that is neither. Vendors vary these freely, so nothing in them is a fault.
func (f *folder) foldSettings(pairs []pickle.Value) pickle.Value {
	settings := Settings{MaxSplitBytes: max(f.clamped(keyMaxSplitSize), 0), ExpandableSegments: f.flag(keyExpandableSegments)}
	f.fault = ""
	if v := f.get(keyGarbageCollection); v.Kind() == pickle.Float {
		settings.GarbageCollectionThreshold = f.decoder.Float(v)
	}
	if v := f.get(keyDivisions); v.Kind() == kindDivisions {
		settings.RoundupDivisions = *f.divisions.at(v)
	}
	var divisions [16]int
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i].Kind() != pickle.String {
			continue
		}
		switch name, v := f.decoder.Text(pairs[i]), pairs[i+1]; {
		case v.Kind() == pickle.String && strings.HasSuffix(name, "_ALLOC_CONF"):
			settings.Conf = f.decoder.Text(v)
		case v.IsInt() && len(name) <= len("32768"):
			if mib, err := strconv.ParseUint(name, 10, 16); err == nil && bits.OnesCount64(mib) == 1 {
				n, _ := f.decoder.Int(v)
				divisions[bits.TrailingZeros64(mib)] = int(n)
			}
		}
	}
	switch {
	case settings != Settings{}:
		return f.settings.add(kindSettings, settings)
	case divisions != [16]int{}:
		return f.divisions.add(kindDivisions, divisions)
	}
	return pickle.Ref(kindDict, 0)
}

func (f *folder) foldMark() pickle.Value {
	if version := f.clamped(keyFormatVersion); version > formatVersion {
		f.fail(fmt.Sprintf("the format has version %d, and this release reads up to %d: upgrade accel", version, formatVersion))
	}
	return f.marks.add(kindMark, markRecord{f.label(keyBackend), f.label(keyPolicy), f.listOf(keyDevices, kindDevice)})
}

func (f *folder) foldSnapshot() pickle.Value {
	var record snapshotRecord
	if kind := f.get(keyAccel).Kind(); kind == kindMark || kind == kindFault {
		if v := f.expect(keyAccel, kindMark); v != 0 {
			record.mark = *f.marks.at(v)
		}
	}
	record.segments = f.listOf(keySegments, kindSegment)
	record.traces = f.listOf(keyDeviceTraces, kindList)
	if v := f.get(keySettings); v.Kind() == kindSettings {
		record.settings = *f.settings.at(v)
	}
	for _, k := range []key{keyHostSegments, keyHostTraces} {
		if f.has(k) && f.get(k).Kind() != kindEmpty {
			record.unread = append(record.unread, keyNames[k])
		}
	}
	fault := f.fault // annotations are only labels: odd ones are dropped
	record.annotations = f.listOf(keyAnnotations, kindAnnotation)
	f.fault = fault
	return f.snapshots.add(kindSnapshot, record)
}
