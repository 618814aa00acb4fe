package driver

// NativeHandles are a vendor's own names for a device and a queue.
type NativeHandles struct {
	Ordinal int     // the device's number in the vendor's calls
	Context uintptr // a CUcontext or CNcontext; HIP has none
	Stream  uintptr // a CUstream, hipStream_t or CNqueue
}

// NativeDevice is implemented by a [Device] whose handles other libraries of its vendor can use. The addresses
// of its memory are then the vendor's pointers, and its queues are each a [NativeQueue].
type NativeDevice interface {
	// CallNative runs call on a thread that is bound to the device. The handles have no Stream.
	CallNative(call func(NativeHandles) error) error

	// AdoptMemory describes device memory that another library owns. It is never passed to Free, and its
	// address need only be a multiple of 8.
	AdoptMemory(address uint64, size int) (Memory, error)

	// AdoptQueue returns a queue over another library's stream. It is called again for a handle whose queue
	// is to be used again, and then only checks it.
	AdoptQueue(stream uintptr) (Queue, error)
}

// NativeQueue is the queue of a [NativeDevice].
type NativeQueue interface {
	// CallNative runs enqueue on a thread that is bound to the device. What it queues on the stream is one
	// operation of the queue.
	CallNative(enqueue func(NativeHandles) error) error
}
