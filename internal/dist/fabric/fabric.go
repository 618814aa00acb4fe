// Package fabric is the contract between package comm and the libraries that carry its messages, which
// register here so that comm links none of them.
package fabric

import (
	"context"
	"fmt"
	"time"
)

// SmallMessage is the most bytes that a send delivers without waiting for its receive.
const SmallMessage = 2048

// Network is one rank's view of the ranks that it can reach.
type Network interface {
	Name() string
	Rank() int
	Size() int
	NewPort() Port
}

// Finisher is implemented by a [Network] that must be shut down before the process ends.
type Finisher interface {
	// Finish is called on every rank, once all messages have been received.
	Finish(context.Context) error
}

// Port moves batches of messages in host memory, for one goroutine at a time. Those from one rank to another
// with one tag arrive in order.
type Port interface {
	// Send and Receive add to the batch. The port has the bytes until Wait returns. A message may be shorter
	// than the room for it.
	Send(peer, tag int, data []byte)
	Receive(peer, tag int, room []byte)

	// Wait ends the batch. If the timeout passes first the error is a [Silence], and if the context ends, its
	// cause. After an error what was sent may yet arrive, with any contents.
	Wait(ctx context.Context, timeout time.Duration) error
}

// Silence lists the ranks whose messages did not get through in time.
type Silence []int

func (s Silence) Error() string { return fmt.Sprint("no answer from ranks ", []int(s)) }

// StartMPI is set by importing comm/mpi. It succeeds once in a process.
var StartMPI func(context.Context) (Network, error)

// Detach runs a call that cannot be interrupted, and stops waiting for it when the context ends.
func Detach(ctx context.Context, call func() error) error {
	result := make(chan error, 1)
	go func() { result <- call() }()
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
