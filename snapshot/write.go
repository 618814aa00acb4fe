package snapshot

import (
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/accel/accel/internal/base/atomicfile"
	"github.com/accel/accel/internal/memtools/pickle"
)

// WriteFile writes the snapshot to a file, gzipped if the name ends in ".gz". The file appears
// whole or not at all: after an error or a crash, an older one is untouched.
func (s *Snapshot) WriteFile(name string) error {
	return atomicfile.Write(name, func(w io.Writer) error {
		if !strings.HasSuffix(name, ".gz") {
			return s.Write(w)
		}
		zipped := gzip.NewWriter(w)
		return errors.Join(s.Write(zipped), zipped.Close())
	})
}

// Write writes the snapshot as a pickle of protocol 4, which PyTorch's viewers open. The one in
// the browser is exact only for addresses below 2^53.
func (s *Snapshot) Write(w io.Writer) error {
	var traces [][]Event
	type placed struct {
		device int
		*Segment
	}
	var segments []placed
	for _, device := range s.Devices {
		if device.Index < len(traces) || device.Index >= maxDevices {
			return fmt.Errorf("snapshot: device %d is out of order, or outside 0 to %d", device.Index, maxDevices-1)
		}
		traces = append(append(traces, make([][]Event, device.Index-len(traces))...), device.Events)
		for i := range device.Segments {
			segments = append(segments, placed{device.Index, &device.Segments[i]})
		}
	}
	e := writer{pickle.NewEncoder(w), map[*Stack]pickle.Memo{}, map[*Frame]pickle.Memo{}}
	e.Dict(func() {
		e.key(keySegments).List(len(segments), func(i int) { e.segment(segments[i].device, segments[i].Segment) })
		e.key(keyDeviceTraces).List(len(traces), func(device int) {
			e.List(len(traces[device]), func(i int) { e.event(&traces[device][i]) })
		})
		e.key(keySettings).Dict(func() { e.settings(&s.Settings) })
		e.key(keyAnnotations).List(len(s.Annotations), func(i int) { e.annotation(s.Annotations[i]) })
		e.key(keyAccel).Dict(func() { e.mark(s) })
	})
	return e.Close()
}

type writer struct {
	*pickle.Encoder
	stacks map[*Stack]pickle.Memo
	frames map[*Frame]pickle.Memo
}

func (e writer) key(k key) *pickle.Encoder { return e.Key(keyNames[k]) }

func (e writer) segment(device int, s *Segment) {
	var allocated, active, requested int64
	for _, block := range s.Blocks {
		if block.State == Allocated {
			allocated += block.Size
		}
		if block.State != Inactive {
			active, requested = active+block.Size, requested+block.Requested
		}
	}
	e.Dict(func() {
		e.key(keyDevice).Int(int64(device))
		e.key(keyAddress).Uint(s.Address)
		e.key(keyTotalSize).Int(s.Size)
		e.key(keyAllocatedSize).Int(allocated)
		e.Key("active_size").Int(active)
		e.key(keyRequestedSize).Int(requested)
		e.key(keyStream).Uint(s.Stream)
		if s.Small {
			e.key(keySegmentType).String("small")
		} else {
			e.key(keySegmentType).String("large")
		}
		e.key(keySegmentPoolID).Pair(s.Pool[0], s.Pool[1])
		e.key(keyIsExpandable).Bool(s.Expandable)
		e.stack(s.Stack)
		e.key(keyBlocks).List(len(s.Blocks), func(i int) { e.block(&s.Blocks[i]) })
	})
}

func (e writer) block(b *Block) {
	e.Dict(func() {
		e.key(keyAddress).Uint(b.Address)
		e.key(keySize).Int(b.Size)
		e.key(keyRequestedSize).Int(b.Requested)
		e.key(keyState).String(b.State.String())
		e.stack(b.Stack)
	})
}

func (e writer) event(event *Event) {
	var detail Detail
	if event.Detail != nil {
		detail = *event.Detail
	}
	e.Dict(func() {
		if event.Action == Other {
			e.key(keyAction).String(cmp.Or(detail.ActionName, Other.String()))
		} else {
			e.key(keyAction).String(event.Action.String())
		}
		if event.Action == OutOfMemory {
			e.key(keyDeviceFree).Int(detail.DeviceFree)
		} else {
			e.key(keyAddr).Uint(event.Address)
		}
		e.key(keySize).Int(event.Size)
		e.key(keyStream).Uint(event.Stream)
		e.key(keyTime).Int(event.UnixMicros)
		e.key(keyCompileContext).String(cmp.Or(detail.CompileContext, "N/A"))
		e.key(keyUserMetadata).String(detail.UserMetadata)
		if detail.Pool != (PoolID{}) {
			e.key(keyPoolID).Pair(detail.Pool[0], detail.Pool[1])
		}
		if detail.Category != "" {
			e.key(keyCategory).String(detail.Category)
		}
		e.stack(event.Stack)
	})
}

// stack writes the key "frames" and its list.
func (e writer) stack(s *Stack) {
	e.key(keyFrames)
	if memo, written := e.stacks[s]; written {
		e.Recall(memo)
	} else if s == nil {
		e.List(0, nil)
	} else {
		e.List(len(s.Frames), func(i int) { e.frame(s.Frames[i]) })
		e.stacks[s] = e.Remember()
	}
}

func (e writer) frame(f *Frame) {
	if memo, written := e.frames[f]; written {
		e.Recall(memo)
		return
	}
	e.Dict(func() {
		e.key(keyName).String(f.Function)
		e.key(keyFilename).String(f.File)
		e.key(keyLine).Int(int64(f.Line))
	})
	e.frames[f] = e.Remember()
}

func (e writer) settings(s *Settings) {
	e.Key("PYTORCH_CUDA_ALLOC_CONF").String(s.Conf)
	e.key(keyMaxSplitSize).Int(cmp.Or(s.MaxSplitBytes, -1))
	e.key(keyGarbageCollection).Float(s.GarbageCollectionThreshold)
	e.key(keyExpandableSegments).Bool(s.ExpandableSegments)
	e.key(keyDivisions).Dict(func() {
		for slot, divisions := range s.RoundupDivisions {
			e.Key(strconv.Itoa(1 << slot)).Int(int64(divisions))
		}
	})
}

func (e writer) annotation(a Annotation) {
	e.Dict(func() {
		e.key(keyName).String(a.Name)
		if a.End {
			e.key(keyStage).String("END")
		} else {
			e.key(keyStage).String("START")
		}
		e.key(keyDevice).Int(int64(a.Device))
		e.key(keyTime).Int(a.UnixMicros)
	})
}

// mark writes what accel adds to the format, which PyTorch's tools never look at.
func (e writer) mark(s *Snapshot) {
	e.key(keyFormatVersion).Int(formatVersion)
	e.key(keyBackend).String(s.Backend)
	e.key(keyPolicy).String(s.Settings.Policy)
	e.key(keyDevices).List(len(s.Devices), func(i int) {
		e.Dict(func() {
			e.key(keyDevice).Int(int64(s.Devices[i].Index))
			e.key(keyTotalBytes).Int(s.Devices[i].TotalBytes)
			e.key(keyLimitBytes).Int(s.Devices[i].LimitBytes)
			e.key(keyDroppedEvents).Int(s.Devices[i].DroppedEvents)
		})
	})
}
