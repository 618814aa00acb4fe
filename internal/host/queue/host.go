package queue

import (
	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/internal/host/workers"
)

// CallHost implements driver.HostCaller. The worker that reaches the call leaves the pool to make it.
func (q *Queue) CallHost(work func() error, tag uint64) error {
	return q.run(command{runner: hostWork(work), tag: tag, unbounded: true, onHost: true}, []driver.Call{{}})
}

type hostWork func() error

func (hostWork) Split(*exec.Call, int) int { return 1 }

func (f hostWork) Run(w *workers.Worker, _ *exec.Call, _ int) {
	if err := w.RunBlocking(f); err != nil {
		panic(err) // how a runner reports a fault
	}
}
