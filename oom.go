package accel

import (
	"fmt"
	"strings"

	"github.com/accel/accel/internal/base/bytesize"
)

// OutOfMemoryError is an allocation that failed even after the cache was emptied
// and leaked buffers were collected. Sizes are in bytes.
type OutOfMemoryError struct {
	Requested int
	Needed    int  // what the driver would have had to give for it
	Pinned    bool // all but Total and Free is of pinned memory

	Total, Free int // of the device, according to its driver
	Limit       int // the cap on Reserved, or else Total

	Allocated   int // held by the program
	Reserved    int // that and the cache
	LargestFree int // block in the cache, on any stream
	InPools     int // the part of the cache that open private pools keep

	// Holders are the call sites of the live buffers, largest first. Without history there
	// are none; see [Device.RecordMemoryHistory].
	Holders []Holder

	Cause  OutOfMemoryCause
	Advice string // what would help, as things stood
}

// OutOfMemoryCause is why an allocation failed.
type OutOfMemoryCause string

// The causes.
const (
	CauseDemand         OutOfMemoryCause = "demand"          // the program needs more than the device has
	CauseCap            OutOfMemoryCause = "cap"             // the device has room, but the cap forbids it
	CausePrivatePools   OutOfMemoryCause = "private pools"   // they keep the free memory
	CauseFragmentation  OutOfMemoryCause = "fragmentation"   // there is enough, but not in one piece
	CauseOtherProcesses OutOfMemoryCause = "other processes" // or anything else outside this allocator
)

func (e *OutOfMemoryError) Error() string {
	var text strings.Builder
	if e.Pinned {
		fmt.Fprintf(&text, "out of memory: tried to pin %s", bytesize.Format(e.Requested))
	} else {
		fmt.Fprintf(&text, "out of memory: tried to allocate %s, with %s free of %s", bytesize.Format(e.Requested), bytesize.Format(e.Free), bytesize.Format(e.Total))
	}
	if e.Limit < e.Total {
		fmt.Fprintf(&text, " and %s allowed", bytesize.Format(e.Limit))
	}
	fmt.Fprintf(&text, "; the program holds %s", bytesize.Format(e.Allocated))
	if len(e.Holders) > 0 {
		fmt.Fprintf(&text, " (%s)", describeHolders(e.Holders))
	}
	if cached := e.Reserved - e.Allocated; cached > 0 {
		fmt.Fprintf(&text, ", and %s more is cached in pieces of at most %s", bytesize.Format(cached), bytesize.Format(e.LargestFree))
	} else {
		text.WriteString(", and no free block is cached")
	}
	if e.Advice != "" {
		text.WriteString(". " + e.Advice)
	}
	return text.String()
}

// Unwrap returns [ErrOutOfMemory].
func (e *OutOfMemoryError) Unwrap() error { return ErrOutOfMemory }
