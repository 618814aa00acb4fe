package hazard

import "context"

// InputFault returns the fault, if any, in what operation seq reads. It is for the operation itself to call as
// it runs on the host, when all before it have finished.
func (l *Line) InputFault(seq uint64) error {
	retirement.Lock()
	defer retirement.Unlock()
	l.retireSerially(seq - 1)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.retired.Load() >= seq {
		return l.lost
	}
	for i := range l.log.at(0).accesses {
		if fault := l.accesses.at(i).inputFault(); fault != nil {
			return fault
		}
	}
	return nil
}

func (a *Access) inputFault() error {
	if a.Mode&Read == 0 {
		return nil
	}
	return a.Memory.faultIn(a.Range)
}

// RunHere is for host work that a queue cannot take. It waits for the line, and calls work with the fault in
// what it reads, while the ranges are lent as by [Memory.Lend]. The failure of work is a fault of the line.
func (l *Line) RunHere(ctx context.Context, op Op, work func(inputFault error) error) error {
	awaited := []Point{l.Now()}
	for _, loan := range op.Accesses {
		points, err := loan.Memory.beginLoan(loan)
		if err != nil {
			return err
		}
		defer loan.Memory.endLoan(loan)
		awaited = append(awaited, points...)
	}
	for _, p := range awaited {
		if err := p.line.Wait(ctx, p.seq); err != nil {
			return err
		}
	}
	var fault error
	retirement.Lock()
	for i := 0; i < len(op.Accesses) && fault == nil; i++ {
		fault = op.Accesses[i].inputFault()
	}
	retirement.Unlock()

	if fault = work(fault); fault != nil {
		fault = l.describe(op.Name, "", fault)
	}
	retirement.Lock()
	defer retirement.Unlock()
	_ = spread(op.Accesses, fault) // whoever reads the result is told
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.unreported == nil {
		l.unreported = fault
	}
	return nil
}
