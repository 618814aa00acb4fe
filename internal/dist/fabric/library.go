package fabric

import (
	"context"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/dist/rankenv"
)

// OpenLibrary is set by importing comm/ccl. It takes the name in a backend's traits, such as "nccl".
var OpenLibrary func(name string) (Library, error)

// MeetAtStore is set by importing comm/ccl too, to store.Meet. Other programs need not link package net.
var MeetAtStore func(ctx context.Context, p rankenv.Place, offer string, decide func(offers []string) string) (verdict string, err error)

// Library is a vendor's collectives, which move device memory on the device's own streams.
type Library interface {
	// NewID returns what the ranks of one communicator must all have. It serves once.
	NewID() ([]byte, error)

	// Blocks reports whether a call that waits for another rank ignores its context. Only Abort then ends it.
	Blocks() bool

	// Connect waits until every rank has called it. The device's context is current.
	Connect(ctx context.Context, id []byte, rank, size, ordinal int) (Communicator, error)

	// HasMean reports whether [Mean] is among its reductions.
	HasMean() bool

	// HasType reports whether a [Step] may be of that type.
	HasType(element dtype.DType) bool
}

// Communicator is one rank's part in a [Library]'s group. It takes one call at a time, except for Abort if
// the library blocks.
type Communicator interface {
	// Enqueue queues steps that run together, and may wait for the other ranks to connect. The device's context is
	// current. If ctx ends first, only Abort may follow.
	Enqueue(ctx context.Context, stream uintptr, steps []Step) error

	// Err returns a failure of the work that is queued.
	Err() error

	// Abort ends that work, whose results are then garbage. Close is for when every rank's has finished.
	Abort()
	Close(ctx context.Context) error
}

// Verb is what a [Step] does.
type Verb uint8

// The verbs.
const (
	AllReduce Verb = iota
	Reduce
	ReduceScatter
	Broadcast
	AllGather
	Send
	Receive
)

// Reduction has NCCL's numbers, which CNCL shares.
type Reduction uint8

// The reductions.
const (
	Sum Reduction = iota
	Product
	Max
	Min
	Mean
)

// Step is one call of a library.
type Step struct {
	Verb     Verb
	Dst, Src uint64 // addresses
	Type     dtype.DType
	Count    int // elements for each rank
	Op       Reduction
	Peer     int // or the root
}
