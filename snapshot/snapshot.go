// Package snapshot reads and writes memory snapshots: the state of a caching allocator, and the
// events that led to it. The format is PyTorch's, so each project's tools open the other's files.
package snapshot

// A Snapshot describes the memory of a process's devices at one moment.
//
// Stacks, frames and details are shared between records: treat them as read-only.
type Snapshot struct {
	Devices     []Device // by index
	Settings    Settings
	Annotations []Annotation

	// Backend names the accel backend whose devices these are, such as "cuda". It is empty in
	// other programs' files.
	Backend string

	// Unread names the keys under which a file has records of memory that are not read, and so not written
	// again: "host_segments" and "host_traces", which are PyTorch's pinned memory.
	Unread []string
}

// A Device is one device's part of a snapshot.
type Device struct {
	Index    int
	Segments []Segment // by address
	Events   []Event   // oldest first; undoing them from Segments gives the state before them

	// Only accel records the rest; zero is unknown.
	TotalBytes    int64 // the device's size
	LimitBytes    int64 // the cap on reserved bytes, if there is one
	DroppedEvents int64 // how many older events the history's ring has lost
}

// A Segment is a run of memory that the allocator holds from the driver.
type Segment struct {
	Address    uint64
	Size       int64
	Stream     uint64
	Pool       PoolID
	Small      bool // it serves small requests
	Expandable bool // it is a mapped part of a range that grows by pages
	Stack      *Stack
	Blocks     []Block // by address; PyTorch's tools need their sizes to add up to Size
}

// A PoolID names a private pool. The zero PoolID is the default pool.
type PoolID [2]uint64

// A Block is a part of a segment.
type Block struct {
	Address   uint64
	Size      int64
	Requested int64 // the size before rounding; meaningless in a free block
	State     State
	Stack     *Stack
}

// A State says whether a block is in use.
type State uint8

// The states of a block.
const (
	Inactive    State = iota // free
	Allocated                // held by the program
	PendingFree              // freed, but still in use by a stream
)

var stateNames = [...]string{"inactive", "active_allocated", "active_pending_free"}

// String returns the state's name in files.
func (s State) String() string {
	if int(s) >= len(stateNames) {
		return "unknown"
	}
	return stateNames[s]
}

// An Event is one step of an allocator's history.
type Event struct {
	Action     Action
	Address    uint64
	Size       int64
	Stream     uint64
	UnixMicros int64   // 0 if not recorded
	Stack      *Stack  // nil if not recorded
	Detail     *Detail // nil if there is none; an OutOfMemory event that was read has one
}

// A Detail holds what few events have.
type Detail struct {
	DeviceFree     int64 // the driver's free bytes at an OutOfMemory event; -1 if not recorded
	Pool           PoolID
	CompileContext string
	UserMetadata   string
	Category       string
	ActionName     string // the name of an Other action
}

// An Action says what an event did, and so what its address and size are.
type Action uint8

// The actions.
const (
	Other         Action = iota // one that this package does not know
	Alloc                       // a block and its requested size, not rounded
	FreeRequested               // the same, when the program frees it
	FreeCompleted               // the same, when it can be reused
	SegmentAlloc                // a segment
	SegmentFree                 // a segment
	SegmentMap                  // pages of an expandable range
	SegmentUnmap                // pages of an expandable range
	OutOfMemory                 // no address, and the rounded size of the request that failed
	Taken                       // a snapshot was taken: no address, and the bytes then active
)

var actionNames = [...]string{
	"other", "alloc", "free_requested", "free_completed", "segment_alloc", "segment_free",
	"segment_map", "segment_unmap", "oom", "snapshot",
}

// String returns the action's name in files.
func (a Action) String() string {
	if int(a) >= len(actionNames) {
		a = Other
	}
	return actionNames[a]
}

// A Stack is a call stack. In a snapshot that was read, equal stacks are one pointer, as are equal
// frames. In one to be written, sharing pointers keeps the file small.
type Stack struct {
	Frames []*Frame // innermost first
}

// A Frame is one call of a stack.
type Frame struct {
	Function string
	File     string
	Line     int
}

// Settings are the allocator's options. The zero Settings are the defaults.
type Settings struct {
	Conf                       string // the configuration string last applied
	Policy                     string // accel's "paged" or "pytorch"; empty in other programs' files
	MaxSplitBytes              int64  // 0 is unlimited
	GarbageCollectionThreshold float64
	ExpandableSegments         bool
	RoundupDivisions           [16]int // for requests from 1 MiB, 2 MiB, 4 MiB and so on
}

// An Annotation marks where a named part of the program starts or ends.
type Annotation struct {
	Name       string
	End        bool
	Device     int
	UnixMicros int64
}
