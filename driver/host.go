package driver

// HostCaller is implemented by a [Queue] that can wait for work done by the host. Without it, the
// goroutine that asks for such work waits for the queue and then does it.
type HostCaller interface {
	// CallHost queues a call of work, which later work waits for. It may block for long, on other queues too,
	// and must hold up none of them. Its error comes back, with the tag, in a [Fault]. It may itself call
	// this queue's Faults.
	CallHost(work func() error, tag uint64) error
}

// HostSharer is implemented by a [Device] that may have no memory of its own.
type HostSharer interface {
	// SharesHostMemory reports whether every allocation is a [PinnedMemory].
	SharesHostMemory() bool
}
