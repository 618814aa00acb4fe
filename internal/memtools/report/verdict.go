package report

import (
	"fmt"

	"github.com/accel/accel"
	"github.com/accel/accel/internal/base/bytesize"
	"github.com/accel/accel/internal/core/alloc"
	"github.com/accel/accel/internal/memtools/trace"
)

// Failure is an out-of-memory event, and how things stood at it.
type Failure struct {
	Event      int   `json:"event"`
	Site       Site  `json:"site"`
	Request    int64 `json:"request_bytes"`
	InUse      int64 `json:"in_use_bytes"`      // -1 if history lacks the events that would tell
	Reserved   int64 `json:"reserved_bytes"`    // likewise
	DeviceFree int64 `json:"device_free_bytes"` // -1 if not recorded

	Verdict accel.OutOfMemoryCause `json:"verdict"`
	Reason  string                 `json:"reason"`

	mostReserved int64 // until then
}

// What stands for a figure or a verdict that needs events which history lacks.
const (
	unknown                             = -1
	causeUnknown accel.OutOfMemoryCause = "unknown"
)

// judgeDespite is [Failure.judge] for a history with gaps, from which only demand beyond the device can be told.
func (f *Failure) judgeDespite(gaps trace.Gaps, total int64) {
	if gaps.InBlocks() {
		f.InUse = unknown
	}
	if gaps.InSegments() {
		f.Reserved = unknown
	}
	if excess := max(f.InUse, 0) + min(f.Request, 1<<60) - total; total > 0 && excess > 0 {
		f.Verdict = accel.CauseDemand
		f.Reason = fmt.Sprintf("the program needed at least %s more than the device's %s", size(excess), size(total))
		return
	}
	f.Verdict = causeUnknown
	f.Reason = "the events that would tell were not recorded; record without skip_actions"
}

// segmentFor is the most that a request asks of the driver under either policy.
func segmentFor(request int64) int64 {
	const mib = 1 << 20
	switch {
	case request <= mib:
		return 2 * mib
	case request < 10*mib:
		return 20 * mib
	}
	return (request + 2*mib - 1) / (2 * mib) * (2 * mib)
}

// judge names the first thing that, if mended, would have let the request succeed. A total or limit of 0 is
// unknown, except that accel always records a cap.
func (f *Failure) judge(total, limit int64, fromAccel bool) {
	var (
		size    = bytesize.Format[int64]
		request = min(f.Request, 1<<60)
		free    = min(max(f.DeviceFree, 0), 1<<60)
		cached  = max(f.Reserved-f.InUse, 0)
		room    = free
	)
	if limit > 0 {
		room = min(free, max(limit-f.Reserved, 0))
	}
	crowding := alloc.Crowding(f.InUse+request, f.Reserved+room)
	verdict := func(cause accel.OutOfMemoryCause, format string, args ...any) {
		f.Verdict, f.Reason = cause, fmt.Sprintf(format, args...)
	}
	switch {
	case total > 0 && f.InUse+request > total:
		verdict(accel.CauseDemand, "the program needed %s more than the device's %s", size(f.InUse+request-total), size(total))
	case room >= segmentFor(request) && fromAccel:
		verdict(accel.CauseOtherProcesses, "the driver refused although it reported %s free, so something else took that or limits this process", size(free))
	case room >= segmentFor(request):
		verdict(accel.CauseCap, "the driver had %s free, so a cap such as set_per_process_memory_fraction refused the request", size(free))
	case room+cached >= request && crowding != "":
		verdict(accel.CauseFragmentation, "there was barely enough, and not in one piece: %s", crowding)
	case room+cached >= request:
		verdict(accel.CauseFragmentation, "%s was cached and %s more could be had, which is enough, but not in one piece", size(cached), size(room))
	case free+cached >= request:
		verdict(accel.CauseCap, "the driver had %s free, but the cap is %s", size(free), size(limit))
	case total > 0 && f.DeviceFree >= 0:
		verdict(accel.CauseOtherProcesses, "it would have fitted but for %s held outside this allocator", size(total-free-f.Reserved))
	case f.DeviceFree >= 0 && f.mostReserved >= f.InUse+request:
		verdict(accel.CauseOtherProcesses, "this process once had %s, which would do, and could now get only %s", size(f.mostReserved), size(f.Reserved+free))
	default:
		verdict(accel.CauseDemand, "the program needed %s more than it could get; the file lacks the device's size, so give --capacity to check for other processes",
			size(request-free-cached))
	}
}
