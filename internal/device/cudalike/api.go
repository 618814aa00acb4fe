// Package cudalike is the backend for drivers of the shape that CUDA's has: a context that is current on a thread,
// streams, events, modules, and graphs made by capture. A vendor supplies an [API], with its own functions where
// they take the same arguments and a little Go where they do not.
package cudalike

import (
	"github.com/accel/accel/driver"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/device/launching"
	"github.com/accel/accel/kernel"
)

// API is a vendor's driver. Each comment gives the arguments, with a star on those that receive a result.
// From SetContext on, everything is called on a thread where the device's context is current.
type API struct {
	Init            Function // flags
	DeviceCount     Function // *count
	DeviceGet       Function // *device, ordinal
	DeviceName      Function // *text, size, device
	DeviceUUID      Function // *bytes, device
	DeviceMemory    Function // *bytes, device
	DeviceAttribute Function // *value, attribute, device
	CanAccessPeer   Function // *answer, device, peer
	RetainContext   Function // *context, device; if it has no name, the ordinal stands for the context

	SetContext    Function // context
	PriorityRange Function // *least, *greatest
	EnablePeer    Function // the peer's context, flags; or no name if CopyPeer has one

	MemoryInfo       Function // *free, *total
	Alloc, Free      Function // *address, size; address
	AllocHost        Function // *address, size, flags
	FreeHost         Function // address
	PointerAttribute Function // *value, attribute, address
	Virtual          VirtualAPI

	Copy     func(dst, src, size, stream uintptr) error // in any direction
	CopyPeer Function                                   // dst, its context, src, its context, size, stream
	Memset   [3]Function                                // address, value, count, stream; for 1, 2 and 4 bytes

	StreamCreate  Function // *stream, flags, priority
	StreamDestroy Function // stream
	StreamQuery   Function // stream
	StreamContext Function // stream, *context; optional
	StreamWait    Function // stream, event, flags

	EventCreate                          Function // *event, flags
	EventRecord                          Function // event, stream
	EventQuery, EventDestroy             Function // event
	EventWait                            Function // event; if it has no name, a wait polls
	EventElapsed                         Function // *milliseconds, start, end
	BeginCapture, EndCapture             Function // stream, mode; stream, *graph
	Instantiate                          Function // *executable, graph, and zeros
	GraphLaunch                          Function // executable, stream
	GraphDestroy, ExecutableGraphDestroy Function // the object

	// LoadKernel returns the entry point in an image that ends with a zero byte, and its module.
	LoadKernel   func(image []byte, entry string) (function, module uintptr, err error)
	UnloadModule Function // module

	// CheckNative says why a kernel's declaration does not fit its code. It may be nil.
	CheckNative func(function uintptr, native *kernel.Native) error

	// Launch runs rows of columns groups. The params are the address of an array with that of each argument.
	Launch func(function, columns, rows, items, stream, params uintptr) error

	Constants

	// Describe fills in what only the vendor knows of a card.
	Describe func(*Card) error

	// Toolchain returns how to build kernels for a card with a compile backend.
	Toolchain func(c *Card, compileBackend string) (*Toolchain, error)

	// BLAS returns the vendor's library for a card, or why there is none. It may itself be nil.
	BLAS func(*Card) (*BLAS, error)

	// Ranges returns what [driver.Profiler] needs, or nil if the library for it is not installed.
	Ranges func() func(name string) (end func())
}

// Constants are a vendor's numbers for what they all have.
type Constants struct {
	NotReady, PeerAlreadyEnabled int // statuses
	WaitTimedOut                 int // that of an EventWait which gave up on work that goes on, or 0

	HostFlags, StreamFlags, TimedEventFlags, UntimedEventFlags uintptr
	RelaxedCapture                                             uintptr
	PointerOrdinal                                             uintptr // the attribute

	PCIDomain, PCIBus, PCIDevice, CapabilityMajor, CapabilityMinor uintptr // attributes of a device

	// QueueDepth is how many operations a stream takes before its calls may block, or 0 if that is not known.
	QueueDepth int

	// NormalIsLeast is for a driver whose highest priority is 0, and so is no default.
	NormalIsLeast bool

	// ForksFollowOnlyOrigin is for a driver in which two forks of a capture must not wait for each other.
	ForksFollowOnlyOrigin bool

	// CopiesOnOwner is for a driver that takes a copy only on a stream of the device whose memory it reads, or if it
	// reads the host's, of the device whose memory it writes.
	CopiesOnOwner bool

	// PagesOnlyIfAsked is for a driver whose virtual memory is too unreliable to be the default.
	PagesOnlyIfAsked bool
}

// Card is a device that need not be open.
type Card struct {
	Ordinal int
	Handle  uintptr
	driver.Properties
	Limits driver.Limits

	Architecture string // as its compiler names it

	// MaxColumns is the most groups of that many items in a row of a grid.
	MaxColumns func(items int) int

	// Tasks, if it is not 0, is how many tasks share a launch of a generated kernel, whatever its size.
	Tasks int

	HasVirtualMemory bool

	// IsIsolated is for a card whose streams cannot wait for another card's events. It is no card's peer.
	IsIsolated bool

	api *API
}

// Attribute returns 0 for one that the driver does not know.
func (c *Card) Attribute(attribute uintptr) int {
	value, _ := c.api.DeviceAttribute.Get(attribute, c.Handle)
	return int(int32(value))
}

// Toolchain builds kernels for one card.
type Toolchain struct {
	// Generator prints what Compile takes.
	launching.Generator

	// Compile is nil if the driver loads generated source as it is.
	Compile func(name, source string, flags []string) ([]byte, error)

	Target                      string // the compiler and the architecture, with their versions
	GeneratedFlags, NativeFlags []string

	// NoCompiler is why the driver is given PTX, if that was not asked for.
	NoCompiler error
}

// BLAS is a vendor's library of matrix products.
type BLAS struct {
	Create    Function // *handle
	SetStream Function // handle, stream
	Destroy   Function // handle

	Refusal   func(dtype.DType) error    // of a float type that it does not take on the card; may be nil
	Configure func(handle uintptr) error // may be nil
	Multiply  func(handle uintptr, p *Product) error
}

// Product is batches of C = A·B, in the column-major terms of BLAS. The 16-bit floats are summed in float32.
type Product struct {
	Type, ResultType dtype.DType // the same, or a 16-bit float and F32
	M, N, K, Batches uintptr
	A, B, C          Matrix
	One, Zero        uintptr // the addresses of those numbers, in the type of the sums
}

// Matrix is an operand of a [Product]. Its steps are in elements.
type Matrix struct {
	Address, Leading, Batch uintptr
	Transposed              bool
}
