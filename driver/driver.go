// Package driver is the contract between accel and its backends. Only the author
// of a backend needs it; package drivertest says whether one works.
//
// A backend translates calls. Validation, caching, statistics, random numbers,
// the ordering of streams and back-pressure are all done above it, so a backend
// sees only arguments that are in range and never sees memory freed while work
// that uses it is queued.
//
// Any goroutine may call any method, and at the same time as others unless the
// interface says otherwise. The interfaces here never gain methods: more is
// offered through optional ones, such as [PeerAccessor].
package driver

import (
	"context"
	"time"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/kernel"
)

// Backend is one kind of accelerator.
type Backend interface {
	// Info describes the backend without touching its driver.
	Info() Info

	// Count returns the number of devices without initialising any. If there
	// are none, the error says why and what to install.
	Count() (int, error)

	// Init prepares the driver. It is called before Open, and again only if it
	// failed.
	Init() error

	// Open returns a device. It is called again for one index only if it failed.
	Open(index int) (Device, error)
}

// Info describes a backend.
type Info struct {
	// Name is the first part of its devices' names: a lower-case letter
	// followed by lower-case letters, digits and underscores.
	Name string

	// Preference orders detection, highest first. The cpu backend has 0, and a
	// backend below that is used only when named.
	Preference int

	// CompileBackends names the ways in which it can build kernels, the default first.
	// The name "go" is for running their Go loops, with no compiler.
	CompileBackends []string

	// Dialect is that of the native kernels that it takes, or "" for none.
	Dialect kernel.Dialect

	Traits Traits
}

// Enumerator is implemented by a [Backend] whose devices another may see too, or that
// has some which detection should pass over.
type Enumerator interface {
	// Devices describes each device without initialising it, any preferred ones first.
	Devices() []Identity
}

// Identity tells a device from others.
type Identity struct {
	// IDs are names such as "uuid:..." and "pci:0000:03:00.0". Devices of two backends
	// that share one are the same card.
	IDs []string

	Preferred bool // to the cpu backend
}

// Traits are the facts about a backend that a framework adapts to.
type Traits struct {
	Synchronous bool `json:"synchronous"` // work has finished when the call that queued it returns
	HostTimers  bool `json:"host_timers"` // events are timed by the host's clock

	Communication      string   `json:"communication"`        // its collective library, or "" for none
	VisibleDevicesEnvs []string `json:"visible_devices_envs"` // variables that choose which devices a process sees
	ExportEnvPrefixes  []string `json:"export_env_prefixes"`  // of the variables that a launcher should pass on
}

// Device is one open device. It stays open until the process ends.
type Device interface {
	// Properties is called as the device is opened, and its answer is kept.
	Properties() Properties

	// MemoryInfo returns the free and total bytes, counting every process.
	MemoryInfo() (free, total int, err error)

	// Alloc returns at least size bytes with any contents, aligned for any element. When
	// they are not to be had the error matches [ErrOutOfMemory].
	Alloc(size int) (Memory, error)

	// AllocPinned is Alloc for host memory that the queues of every device of
	// this backend can copy to and from while the host goes on.
	AllocPinned(size int) (PinnedMemory, error)

	// Free releases memory of either kind. It may block. After any failure but the loss of the device the
	// memory must still be there, since it is offered again later.
	Free(Memory) error

	// NewQueue returns a queue with a priority in the device's range. Queues
	// are recycled, never destroyed.
	NewQueue(priority int) (Queue, error)

	// NewEvent returns an event to record on this device's queues.
	NewEvent(timing bool) (Event, error)

	// Load prepares a kernel with one of the backend's compile backends. It may block.
	// Its result is kept.
	Load(k *kernel.Kernel, compileBackend string) (Program, error)
}

// PeerAccessor is implemented by a [Device] whose queues can copy to and from
// another device's memory. Without it such copies pass through the host.
type PeerAccessor interface {
	// CanAccessPeer takes the index of another device of the same backend.
	CanAccessPeer(index int) bool
}

// Properties describes a device.
type Properties struct {
	Name         string        `json:"name"`
	Vendor       string        `json:"vendor"`
	UUID         string        `json:"uuid,omitempty"` // as 8-4-4-4-12 digits, if the device has one
	Capability   Capability    `json:"capability"`
	TotalMemory  int           `json:"total_memory"` // in bytes
	ComputeUnits int           `json:"compute_units"`
	DTypes       []dtype.DType `json:"dtypes"` // those that its kernels can use

	// A lower number is a higher priority, and the range includes 0.
	LowestPriority  int `json:"lowest_priority"`
	HighestPriority int `json:"highest_priority"`

	Extra map[string]string `json:"extra,omitempty"` // under the backend's own keys
}

// Capability is a device's generation, as its vendor numbers them.
type Capability struct {
	Major int `json:"major"`
	Minor int `json:"minor"`
}

// Memory is one allocation. Its dynamic type is the backend's own.
type Memory interface {
	// Address tells allocations apart and orders them; the host never follows
	// it. It is a multiple of 512. A backend with opaque buffers makes up ranges that do not overlap.
	Address() uint64
}

// PinnedMemory is an allocation that the host can reach.
type PinnedMemory interface {
	Memory
	Bytes() []byte
}

// Span is a run of bytes within an allocation.
type Span struct {
	Memory       Memory
	Offset, Size int
}

// Program is a kernel that is ready to launch. Its dynamic type is the
// backend's own.
type Program interface {
	Kernel() *kernel.Kernel
}

// Queue runs work in order, and apart from other queues unless told to wait.
// Calls on one queue never overlap. None keeps a slice that it was passed, and one that fails
// has queued nothing. None waits for the device, unless the backend's traits say Synchronous.
type Queue interface {
	// Copy copies between spans of one size, not 0, that do not overlap. Each is
	// pinned, on this device, or on a peer that it can access.
	Copy(dst, src Span) error

	// Fill repeats the low width bytes of pattern, little-endian, where width is 1, 2, 4 or 8
	// and divides the span's offset and size.
	Fill(dst Span, pattern uint64, width int) error

	// Launch runs the program once for each call. The calls are independent,
	// so they may be run as one. The tag comes back in a [Fault].
	Launch(p Program, calls []Call, tag uint64) error

	// Record makes the event stand for all the work queued so far.
	Record(Event) error

	// Wait holds later work until the event's latest recording has finished.
	// The event may be of any device of this backend, and may be recorded again
	// at once. The loss of its device ends the wait.
	Wait(Event) error

	// Faults returns the faults not yet returned, among them those of all the
	// work that an event has shown to be finished. It fails if the device is
	// lost.
	Faults() ([]Fault, error)
}

// Fault is the failure of a launch that had been queued. Later work goes on.
type Fault struct {
	Tag    uint64
	Kernel *kernel.Kernel // which one, if known; the launches of a graph share a tag
	Err    error
}

// MaxRank is the most dimensions that a shape has.
const MaxRank = 8

// Call is one run of a kernel.
type Call struct {
	// Shape has one or more dimensions, none 0: those of the elements of an
	// elementwise kernel, or the number of groups. It has one if no argument has Strides.
	Shape []int
	Args  []Arg // in the order of the kernel's Params
}

// Arg is a value, or an array in the memory of the queue's device.
type Arg struct {
	// Span starts at the array's first element and covers its last. Its Memory
	// is nil for a value, and for an empty slice.
	Span

	// DType is the parameter's type, except that an element parameter of type
	// F32 may be stored as F16 or BF16.
	DType dtype.DType

	// Strides steps an element parameter through the call's shape, in elements.
	// It is nil for a contiguous array. No stride is negative.
	Strides []int

	Bits uint64 // a value, as [kernel.Bits] gives it
}

// Event marks a point in a queue. It is recorded before any other use, and never
// recorded or closed during another call on it.
type Event interface {
	// Query reports whether the work before the mark has finished.
	Query() (bool, error)

	// Wait blocks until it has, or returns the context's error.
	Wait(context.Context) error

	// Since returns the time from start, an event of the same device. Both have
	// timing and have finished.
	Since(start Event) (time.Duration, error)

	// Close releases the event without waiting for it.
	Close() error
}
