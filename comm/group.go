// Package comm has collectives on tensors: between the devices of one process, between processes and
// machines over MPI, and between GPUs over their vendor's library.
//
//	g, err := comm.Join(ctx, comm.Options{}) // under "accel launch", mpirun, srun or torchrun, or alone
//	defer g.Leave(ctx)
//	err = tensor.Do(g.Device().DefaultStream(), func(t *tensor.Scope) {
//		g.AllReduce(t, gradient, comm.Mean)
//	})
//
// A collective is queued on its scope's stream like any other operation, and its failure is a fault in what
// it writes. The ranks check at every call that they are making the same one.
//
// The package links no library. Import comm/mpi for MPI, and comm/ccl for NCCL, RCCL and CNCL.
package comm

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/accel/accel"
	"github.com/accel/accel/internal/core/apierror"
	"github.com/accel/accel/internal/dist/fabric"
)

// The kinds of failure, for [errors.Is].
var (
	// ErrFailed is matched by the error that stopped a group, which all its later calls return.
	ErrFailed = errors.New("the group has failed")

	// ErrMismatch is the ErrFailed of ranks that made different calls.
	ErrMismatch = fmt.Errorf("%w: its ranks disagree", ErrFailed)

	// ErrTimeout is the ErrFailed of a rank that is dead or silent.
	ErrTimeout = fmt.Errorf("%w: timed out", ErrFailed)

	errLeft = fmt.Errorf("this rank has left the group: %w", accel.ErrFreed)
)

// Group is one rank's membership of a set of ranks. All of them must make the same calls in the same order,
// so one goroutine at a time may use it. Its calls run in that order, whichever streams they are on.
type Group struct {
	*world
	network    fabric.Network
	deviceComm *deviceComm // nil if tensors go over the network
	rank       int
	members    []member

	ctx    context.Context // ends when the group fails or is left
	cancel context.CancelCauseFunc

	inUse     atomic.Bool
	calls     uint64
	sequencer sequencer
	staging   staging
	subgroups []*Group

	link link // belongs to whoever holds the sequencer
}

// world is what a rank's groups share.
type world struct {
	device  *accel.Device
	library fabric.Library // nil unless every rank has it
	timeout time.Duration
	root    *Group
	lastTag atomic.Int32
}

// member is a rank's place on the network. It listens for the group's headers on its tag, and for bulk data on the next.
type member struct{ address, tag int }

// start returns the group of all the network's ranks.
func (w *world) start(network fabric.Network) *Group {
	members := make([]member, network.Size())
	for rank := range members {
		members[rank].address = rank
	}
	w.root = w.newGroup(network, network.Rank(), members)
	return w.root
}

func (w *world) newGroup(network fabric.Network, rank int, members []member) *Group {
	g := &Group{world: w, network: network, rank: rank, members: members}
	g.ctx, g.cancel = context.WithCancelCause(context.Background())
	g.link.init(g)
	return g
}

func (g *Group) isNil() bool { return g == nil || g.world == nil }

// Rank returns this rank's number in the group, from 0.
func (g *Group) Rank() int {
	if g.isNil() {
		return 0
	}
	return g.rank
}

// Size returns the number of ranks.
func (g *Group) Size() int {
	if g.isNil() {
		return 0
	}
	return len(g.members)
}

// Device returns this rank's device. Collectives go on its streams.
func (g *Group) Device() *accel.Device {
	if g.isNil() {
		return nil
	}
	return g.device
}

// Transport names what carries the tensors: "in-process", "mpi", "nccl", "rccl" or "cncl".
func (g *Group) Transport() string {
	if g.isNil() {
		return ""
	}
	if g.library != nil {
		return g.device.Accelerator().Traits().Communication
	}
	return g.network.Name()
}

// Err returns why the group has stopped, or nil. Any goroutine may call it.
func (g *Group) Err() error {
	switch {
	case g.isNil():
		return invalid("the group is nil")
	case g.ctx.Err() == nil:
		return nil
	}
	return context.Cause(g.ctx)
}

// fail stops the group unless it has stopped, and returns why it did. It tells the other ranks, which would
// otherwise wait out their deadlines.
func (g *Group) fail(cause error) error {
	if g.Err() != nil {
		return g.Err()
	}
	if !errors.Is(cause, ErrFailed) {
		cause = fmt.Errorf("%w: %w", ErrFailed, cause)
	}
	_, isControl := g.network.(*control) // whose sends would wait
	g.cancel(cause)
	if g.Err() == cause && !isControl { //nolint:errorlint // whether this call was the first
		_ = g.announce(header{status: statusOf(cause)}, cause.Error()) // their deadlines remain
	}
	return g.Err()
}

// failWith stops the group if ctx ends before the result is called.
func (g *Group) failWith(ctx context.Context) (stop func() bool) {
	if ctx == nil || ctx.Done() == nil {
		return func() bool { return true }
	}
	return context.AfterFunc(ctx, func() { _ = g.fail(context.Cause(ctx)) })
}

// enter begins a call. If it succeeds, exit must end it.
func (g *Group) enter() error {
	switch {
	case g.Err() != nil:
		return g.Err()
	case g.inUse.Swap(true):
		return g.fail(invalid("two goroutines used it at once, so the order of their calls may differ between ranks; give each a subgroup"))
	}
	g.calls++
	return nil
}

func (g *Group) exit() { g.inUse.Store(false) }

func invalid(format string, args ...any) error { return apierror.Invalid(format, args...) }

func failure(op string, d *accel.Device, cause error) error {
	if cause == nil {
		return nil
	}
	return apierror.New("comm."+op, d, cause)
}
