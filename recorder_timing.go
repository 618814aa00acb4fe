package accel

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/core/hazard"
	"github.com/accel/accel/internal/core/timeline"
)

// The functions of this file feed the timeline, and all but the first are called only while it is on.

var traceFromEnvironment = sync.OnceValue(func() error {
	path := os.Getenv("ACCEL_TRACE")
	if path == "" {
		return nil
	}
	if rank, err := strconv.Atoi(os.Getenv("RANK")); err == nil && rank > 0 {
		extension := filepath.Ext(path)
		path = fmt.Sprintf("%s.rank%d%s", strings.TrimSuffix(path, extension), rank, extension)
	}
	file, err := timeline.CreateFile(path, defaultEntries)
	if err != nil {
		return fmt.Errorf("ACCEL_TRACE: %w", err)
	}
	timeline.Attach(file)
	return nil
})

func (s *Stream) entry(kind timeline.Kind, name string) timeline.Entry {
	return timeline.Entry{Kind: kind, Name: name, Device: s.state.device.name, Track: s.state.id}
}

// timed puts what enqueue queues between two events. The device's clock has been prepared.
func (s *Stream) timed(q driver.Queue, name string, bytes int, enqueue func() error) error {
	entry := s.entry(timeline.Operation, name)
	entry.Bytes = int64(bytes)
	timer := s.state.device.clock.Begin(q, entry)
	err := enqueue()
	if err != nil {
		timer.Abandon()
	} else {
		timer.End(q)
	}
	return err
}

// submitTimed also records the waits that are put before the operation.
func (s *Stream) submitTimed(op *hazard.Op, enqueue func(driver.Queue, uint64) error) (waits int, err error) {
	s.state.device.clock.Prepare()
	bytes := 0
	queued := timeline.Now()
	for _, a := range op.Accesses {
		bytes += a.End - a.Begin
	}
	waits, err = s.queue().Submit(s.ctx, op, func(q driver.Queue, seq uint64) error {
		if op.Referenced || len(op.Accesses) == 0 { // a replay times its parts, and an event takes no time
			return enqueue(q, seq)
		}
		return s.timed(q, op.Name, bytes, func() error { return enqueue(q, seq) })
	})
	if waits > 0 {
		entry := s.entry(timeline.InsertedWait, "inserted wait before "+op.Name)
		entry.Queued, entry.Start = queued, queued
		timeline.Add(entry)
	}
	return waits, err
}

// beginSpan starts an entry for whatever the stream is given until endSpan.
func (s *Stream) beginSpan(kind timeline.Kind, name string) (timer *timeline.Timer) {
	clock := &s.state.device.clock
	clock.Prepare()
	s.queue().WithDriverQueue(func(q driver.Queue) { timer = clock.Begin(q, s.entry(kind, name)) })
	return timer
}

func (s *Stream) endSpan(timer *timeline.Timer) { s.queue().WithDriverQueue(timer.End) }

// waited records a wait of the host's that is just ending.
func (d *Device) waited(op string, stream uint64, since time.Duration) {
	timeline.Add(timeline.Entry{Kind: timeline.HostWait, Name: op, Device: d.String(), Track: stream, Queued: since, Start: since, Duration: timeline.Now() - since})
	timeline.Flush()
}

// noteMemory records an allocation, or with negative bytes a free.
func (h *heap) noteMemory(name string, bytes int) {
	if !h.isPinned {
		stats, now := h.device.MemoryStats(), timeline.Now()
		timeline.Add(timeline.Entry{
			Kind: timeline.Memory, Name: name, Device: h.device.name, Queued: now, Start: now,
			Bytes: int64(bytes), Allocated: stats.AllocatedBytes.All.Current, Reserved: stats.ReservedBytes.All.Current,
		})
	}
}
