// Package mpi lets package comm reach other processes and machines. Import it for its effect:
//
//	import _ "github.com/accel/accel/comm/mpi"
//
// It loads Open MPI, MPICH or a relative of it, or a library with MPI 5's standard ABI, when comm.Join first needs one.
// It takes the one that suits the launcher, unless ACCEL_MPI_LIBRARY names a file.
package mpi

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/accel/accel"
	"github.com/accel/accel/internal/device/dl"
	"github.com/accel/accel/internal/dist/fabric"
	"github.com/accel/accel/internal/dist/rankenv"
)

func init() { fabric.StartMPI = start }

var started atomic.Bool

var errNoLauncher = errors.New(`no MPI launcher started this process; start it with mpirun, srun, or "accel launch" without --launcher local`)

// network is a duplicate of MPI_COMM_WORLD, so that other users of MPI in the process see none of its messages.
type network struct {
	*library
	communicator uintptr
	rank, size   int

	finish   chan struct{}
	finished chan error
}

func start(ctx context.Context) (fabric.Network, error) {
	place, err := rankenv.Read(os.Getenv)
	if err != nil {
		return nil, err
	}
	lib, err := load(place.Launcher)
	if err != nil && place.Launcher == "" { // the library alone would not serve
		err = fmt.Errorf("%w. Also, %w", err, errNoLauncher)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %s needs MPI; %s, or set ACCEL_MPI_LIBRARY: %w", accel.ErrUnavailable, place.Source, rankenv.InstallAdvice, err)
	}
	if err := lib.checkLauncher(place); err != nil {
		return nil, fmt.Errorf("%w: %s, but %w", accel.ErrUnavailable, place.Source, err)
	}
	if started.Swap(true) {
		return nil, fmt.Errorf("%w: a process can join its job only once; use Subgroup for more groups", accel.ErrInvalid)
	}
	n := &network{library: lib, finish: make(chan struct{}), finished: make(chan error, 1)}
	ready := make(chan error, 1)
	go n.live(ready)
	if err := fabric.Detach(ctx, func() error { return <-ready }); err != nil {
		return nil, err
	}
	switch {
	case n.size < place.Size || n.size > place.Size && place.Launcher != rankenv.PMIx:
		return nil, fmt.Errorf("%w: %s, but %s finds a world of size %d; it does not match the launcher (%s), so start the job with that library's own mpirun, or set ACCEL_MPI_LIBRARY",
			accel.ErrUnavailable, place.Source, lib.file, n.size, place.Launcher)
	case n.rank != place.Rank:
		return nil, fmt.Errorf("%w: the environment makes this process rank %d, and MPI makes it rank %d", accel.ErrInvalid, place.Rank, n.rank)
	}
	return n, nil
}

// checkLauncher refuses one that offers the library nothing to start with.
func (l *library) checkLauncher(place rankenv.Place) error {
	if place.Launcher == "" {
		return fmt.Errorf("%w%s", errNoLauncher, rankenv.AdviceIfMissing())
	}
	// Under a bare srun, Open MPI aborts the process unless it can turn to Slurm's own library. The others find a world of one.
	if place.CanStartMPI || !l.isOpenMPI {
		return nil
	}
	if _, err := dl.Open("libpmi.so.0"); err != nil {
		return errors.New(`srun started this process with no plugin for MPI; give it --mpi=pmix, or start the job with "accel launch"`)
	}
	return nil
}

// live keeps a thread, since MPI must be shut down on the one that started it.
func (n *network) live(ready chan<- error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	ours, err := n.initialise()
	ready <- err
	if err != nil {
		return
	}
	<-n.finish
	if ours {
		n.letPeersFallSilent()
		err = n.call(n.finalize)
	}
	n.finished <- err
}

// letPeersFallSilent gives the other ranks time to receive their last messages. MPI_Finalize in MPICH 4.0 flushes each UCX
// connection and then waits in the launcher's barrier, where it answers nothing. A rank that was still polling would confirm
// that flush, and wait for ever for its own. No exchange of messages can rule that out, since the last one is polled for too.
func (n *network) letPeersFallSilent() {
	if n.abi == mpichABI && n.size > 1 {
		time.Sleep(200 * time.Millisecond)
	}
}

// initialise reports whether it was the first in the process to.
func (n *network) initialise() (ours bool, err error) {
	defer dl.KeepSignals()()
	var running, level, rank, size int32
	if err := n.call(n.initialized, uintptr(unsafe.Pointer(&running))); err != nil {
		return false, err
	}
	// Every call here is under one lock and none blocks. Another user of MPI would not take that lock.
	needed := n.serialized
	ours = running == 0
	if ours {
		err = n.call(n.initThread, 0, 0, uintptr(needed), uintptr(unsafe.Pointer(&level)))
	} else {
		needed = n.multiple
		err = n.call(n.queryThread, uintptr(unsafe.Pointer(&level)))
	}
	if err == nil && level < needed {
		err = fmt.Errorf("%w: %s was started without support for threads", accel.ErrUnavailable, n.file)
	}
	if err == nil {
		err = n.call(n.commDup, n.world, uintptr(unsafe.Pointer(&n.communicator)))
	}
	if err != nil {
		return ours, err
	}
	err = errors.Join(
		n.call(n.commSetErrhandler, n.communicator, n.errorsReturn),
		n.call(n.commRank, n.communicator, uintptr(unsafe.Pointer(&rank))),
		n.call(n.commSize, n.communicator, uintptr(unsafe.Pointer(&size))))
	n.rank, n.size = int(rank), int(size)
	return ours, err
}

func (*network) Name() string           { return "mpi" }
func (n *network) Rank() int            { return n.rank }
func (n *network) Size() int            { return n.size }
func (n *network) NewPort() fabric.Port { return &port{network: n} }

func (n *network) Finish(ctx context.Context) error {
	n.mu.Lock()
	halted := n.halted
	n.halted = errors.New("MPI has been shut down")
	n.mu.Unlock()
	if halted != nil {
		return halted
	}
	close(n.finish)
	return fabric.Detach(ctx, func() error { return <-n.finished })
}
