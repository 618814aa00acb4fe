package queue

import (
	"slices"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/internal/host/mem"
	"github.com/accel/accel/internal/host/workers"
)

// task is the pieces of calls that may run side by side. Each thread's share has its fraction of every call, so
// that it meets the same part of an array as it would if the call were alone.
type task struct {
	parts  []part
	ends   []int // of each part's places in a share
	shares int

	tag  uint64       // that its commands share, or 0 if it cannot be abandoned
	stop func() error // why no more of it should run, or nil
}

type part struct {
	*command
	call   *exec.Call
	pieces int
}

// briefSize is the most elements in the arguments of a task that a waiting goroutine helps with.
const briefSize = 8 << 20

// execute runs commands that are independent of one another, and returns a rough size of the work, in elements.
func (q *Queue) execute(w *workers.Worker, commands []command) (size int) {
	t, pieces, bounded := &q.task, 0, true
	t.tag = commands[0].tag
	if commands[0].onHost {
		t.tag = 0
	}
	if cause := t.stop(); cause != nil {
		q.fail(&commands[0], cause)
		return 1
	}
	t.parts, t.ends = t.parts[:0], t.ends[:0]
	for i := range commands {
		c := &commands[i]
		bounded = bounded && !c.unbounded
		for j := range c.calls {
			p := part{c, &c.calls[j], c.runner.Split(&c.calls[j], w.Threads())}
			t.parts = append(t.parts, p)
			pieces += p.pieces
			for k := range p.call.Args {
				size += p.call.Args[k].Len
			}
		}
	}
	t.shares = max(min(pieces, w.Threads()), 1)
	places := 0
	for _, p := range t.parts {
		places += (p.pieces + t.shares - 1) / t.shares
		t.ends = append(t.ends, places)
	}
	var briefFor *workers.Source
	if bounded && size <= briefSize {
		briefFor = &q.source
	}
	if index, err := w.Parallel(t, t.shares*places, briefFor); err != nil {
		q.fail(t.parts[t.partAt(index%places)].command, mem.ExplainFault(err))
	}
	return size + elementsPerCheck/32
}

// fail records a fault, unless an earlier command of the same operation has just done so.
func (q *Queue) fail(c *command, err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if n := len(q.faults); n == 0 || q.faults[n-1].Tag != c.tag {
		q.faults = append(q.faults, driver.Fault{Tag: c.tag, Kernel: c.kernel, Err: err})
	}
}

func (t *task) partAt(place int) int {
	if place < t.ends[0] {
		return 0
	}
	i, _ := slices.BinarySearch(t.ends, place+1)
	return i
}

// Run does nothing at a place that is left over, where a call does not divide evenly.
func (t *task) Run(w *workers.Worker, index int) {
	places := t.ends[len(t.ends)-1]
	share, place := index/places, index%places
	i := t.partAt(place)
	p := &t.parts[i]
	if i > 0 {
		place -= t.ends[i-1]
	}
	if p.pieces < t.shares { // or small calls would all fall to the same threads
		share = (share + i) % t.shares
	}
	if piece := share*p.pieces/t.shares + place; piece < (share+1)*p.pieces/t.shares {
		w.Stop = t.stop
		w.StopIfAsked()
		p.runner.Run(w, p.call, piece)
	}
}
