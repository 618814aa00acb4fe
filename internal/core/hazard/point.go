package hazard

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"
)

// Point is a position on a line, with all that the work up to it follows.
type Point struct {
	line    *Line
	seq     uint64
	follows *clock
}

// Use is an operation on a line.
type Use struct {
	Line *Line
	Seq  uint64
}

// clock holds the latest operations that are followed on each other line, by rank. It is
// immutable, and leaves out what the program has already waited for.
type clock []followed

// followed has two positions, since a wait that passes through another device ends
// early if that is lost. Seq is what the program has ordered, and sure what holds even then.
type followed struct {
	Use
	sure uint64
}

func (c clock) search(line *Line) (int, bool) {
	return slices.BinarySearchFunc(c, line.rank, func(f followed, rank uint64) int { return cmp.Compare(f.Line.rank, rank) })
}

func (c clock) on(line *Line) followed {
	if i, found := c.search(line); found {
		return c[i]
	}
	return followed{}
}

// joined returns the clock of self once it follows p.
func (c clock) joined(self *Line, p Point) *clock {
	joined := make(clock, 0, max(len(c), len(*p.follows))+1)
	add := func(f followed) {
		switch last := len(joined) - 1; {
		case f.Line == self || f.Line.observed.Load() >= f.Seq:
		case last >= 0 && joined[last].Line == f.Line:
			joined[last].Seq, joined[last].sure = max(joined[last].Seq, f.Seq), max(joined[last].sure, f.sure)
		default:
			joined = append(joined, f)
		}
	}
	merge := func(f followed) {
		for ; len(c) > 0 && c[0].Line.rank <= f.Line.rank; c = c[1:] {
			add(c[0])
		}
		add(f)
	}
	mergeAll := func(inherited clock) {
		for _, f := range inherited {
			if p.line.place != self.place {
				f.sure = 0
			}
			merge(f)
		}
	}
	at, _ := p.follows.search(p.line)
	mergeAll((*p.follows)[:at])
	merge(followed{Use{p.line, p.seq}, p.seq})
	mergeAll((*p.follows)[at:])
	for _, f := range c {
		add(f)
	}
	return &joined
}

// Observed reports whether the program has waited for the point.
func (p Point) Observed() bool { return p.line.observed.Load() >= p.seq }

// Line returns the line that the point is on.
func (p Point) Line() *Line { return p.line }

// Seq returns the point's sequence number on its line.
func (p Point) Seq() uint64 { return p.seq }

// Query reports, for the program, whether the point has been reached.
func (p Point) Query() (bool, error) {
	finished, err := p.line.Query(p.seq)
	if finished {
		p.observe()
	}
	return finished, err
}

// Wait blocks the program until the point has been reached.
func (p Point) Wait(ctx context.Context) error {
	err := p.line.Wait(ctx, p.seq)
	if err == nil {
		p.observe()
	}
	return err
}

// Lost returns the error of the point's device, if it is known to be lost.
func (p Point) Lost() error {
	p.line.mu.Lock()
	defer p.line.mu.Unlock()
	return p.line.lost
}

// observe notes that the program knows the point to have been reached. Strict
// mode goes by this and not by what happens to have finished, so that it finds a
// race on every run.
func (p Point) observe() {
	raise(&p.line.observed, p.seq)
	if p.follows != nil {
		for _, u := range *p.follows {
			raise(&u.Line.observed, min(u.Seq, u.Line.retired.Load()))
		}
	}
}

func raise(value *atomic.Uint64, to uint64) {
	for old := value.Load(); old < to && !value.CompareAndSwap(old, to); {
		old = value.Load()
	}
}

// Follow makes later work on l wait for p, which is on a line of the same
// backend. It blocks only while l has too much in flight.
func (l *Line) Follow(ctx context.Context, p Point) error {
	if p.line == l {
		return nil
	}
	if err := l.Admit(ctx); err != nil {
		return err
	}
	m, err := p.line.hold(p.seq)
	if err != nil {
		return err
	}
	if m == nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.follows.Store(l.follows.Load().joined(l, p))
		return nil
	}
	seq, err := l.waitFor(m, p)
	if err == nil {
		l.tidy(seq)
	}
	return err
}

// waitFor queues a wait for a held mark, which is at or after p, and lets go of it.
func (l *Line) waitFor(m *mark, p Point) (seq uint64, err error) {
	defer m.line.letGo(m)
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.queue.Wait(m.event); err != nil {
		return 0, err
	}
	l.issued++
	l.log.push().awaited = Use{m.line, m.seq}
	l.follows.Store(l.follows.Load().joined(l, p))
	return l.issued, nil
}
