package hazard

import (
	"context"

	"github.com/accel/accel/driver"
)

// InputFault returns the fault, if any, in what operation seq reads, or else that of its being abandoned. It is for the
// operation itself to call as it runs on the host, when all before it have finished.
func (q *Queue) InputFault(seq uint64) error {
	q.retire(seq - 1)
	q.mu.Lock()
	defer q.mu.Unlock()
	spoilsMu.Lock()
	defer spoilsMu.Unlock()
	if q.retired.Load() >= seq {
		return q.lost
	}
	e := q.log.at(0)
	for i := range e.accesses {
		if fault := q.accesses.at(i).inputFault(); fault != nil {
			return fault
		}
	}
	if !e.abandoned {
		return nil
	}
	q.addFaultLocked(driver.Fault{Tag: seq, Err: ErrAbandoned})
	return q.describe(e.name, e.site(), ErrAbandoned)
}

func (a *Access) inputFault() error {
	if a.Mode&Read == 0 {
		return nil
	}
	return a.Memory.faultIn(a.Range)
}

// RunOnCaller is for host work that a queue cannot take. It waits for the queue, and calls work with the fault in
// what it reads, while the ranges are lent as by [Memory.Lend]. The failure of work is a fault of the queue.
func (q *Queue) RunOnCaller(ctx context.Context, op Op, work func(inputFault error) error) error {
	awaited := []Point{q.Now()}
	for _, loan := range op.Accesses {
		points, err := loan.Memory.beginLoan(ctx, loan)
		if err != nil {
			return err
		}
		defer loan.Memory.endLoan(loan)
		awaited = append(awaited, points...)
	}
	for _, p := range awaited {
		if err := p.queue.Wait(ctx, p.seq); err != nil {
			return err
		}
	}
	var fault error
	spoilsMu.Lock()
	for i := 0; i < len(op.Accesses) && fault == nil; i++ {
		fault = op.Accesses[i].inputFault()
	}
	spoilsMu.Unlock()

	fault = work(fault)
	if fault != nil {
		fault = q.describe(op.Name, "", fault)
	}
	spoilsMu.Lock()
	_ = spread(op.Accesses, fault) // whoever reads the result is told
	spoilsMu.Unlock()

	q.mu.Lock()
	defer q.mu.Unlock()
	if q.unreported == nil {
		q.unreported = fault
	}
	return nil
}
