package alloc

import (
	"slices"
	"time"

	"github.com/accel/accel/internal/base/callsite"
	"github.com/accel/accel/snapshot"
)

// Stacks says which records have a stack. Each includes those before it.
type Stacks uint8

// The choices.
const (
	NoStacks    Stacks = iota
	StateStacks        // live blocks and segments
	AllocStacks        // events, where a free shows the allocation's
	AllStacks          // a free has its own
)

// History says what an allocator records. The zero value is nothing.
type History struct {
	Stacks     Stacks
	StackDepth int
	Events     int // the length of the ring
	Skip       []snapshot.Action
}

// tracing is what must be known before the lock is taken, since a stack is slow to capture.
// It is immutable.
type tracing struct {
	History
	suspects []int // sizes whose allocations get a stack in any case
}

const (
	maxSuspects  = 32
	suspectDepth = 32
)

func (t *tracing) wantsStack(size int) bool {
	return t.Stacks != NoStacks || slices.Contains(t.suspects, size)
}

func (t *tracing) tracesFrees() bool { return t.Stacks == AllStacks && t.Events > 0 }

func (a *Allocator) changeTracingLocked(change func(*tracing)) {
	var t tracing
	if old := a.tracing.Load(); old != nil {
		t = *old
	}
	change(&t)
	if t.Stacks == NoStacks {
		t.StackDepth = suspectDepth
	}
	if t.Stacks == NoStacks && t.suspects == nil {
		a.tracing.Store(nil)
	} else {
		a.tracing.Store(&t)
	}
}

// Record changes what is recorded. The newest events stay, as many as fit, unless they are
// to be forgotten.
func (a *Allocator) Record(h History, released bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.changeTracingLocked(func(t *tracing) { t.History = h })
	old := a.trace
	a.trace = nil
	if h.Events == 0 {
		return
	}
	a.trace = &trace{limit: h.Events, hasStacks: h.Stacks >= AllocStacks, label: &a.label}
	for _, action := range h.Skip {
		a.trace.skipped |= 1 << action
	}
	if old != nil && !released {
		events := old.inOrder()
		lost := max(len(events)-h.Events, 0)
		a.trace.events, a.trace.dropped = events[lost:], old.dropped+int64(lost)
	}
}

// KeepsStacks reports whether every allocation gets a stack.
func (a *Allocator) KeepsStacks() bool {
	t := a.tracing.Load()
	return t != nil && t.Stacks != NoStacks
}

// Suspect gives later allocations of one size a stack, even with history off. Only the
// latest few sizes are kept.
func (a *Allocator) Suspect(size int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.changeTracingLocked(func(t *tracing) {
		if !slices.Contains(t.suspects, size) {
			t.suspects = append([]int{size}, t.suspects[:min(len(t.suspects), maxSuspects-1)]...)
		}
	})
}

// Label sets the text that later events carry.
func (a *Allocator) Label(text string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.label = text
}

type event struct {
	action  snapshot.Action
	address uint64 // or the source's free bytes, when out of memory
	size    int
	micros  int64
	cache   *Cache
	stack   *callsite.Stack
	label   string
}

// trace is a ring of events, which grows until it reaches its limit.
type trace struct {
	limit     int
	hasStacks bool
	skipped   uint32 // a bit for each action
	label     *string

	events  []event
	oldest  int
	dropped int64
}

func (t *trace) add(action snapshot.Action, address uint64, size int, c *Cache, stack *callsite.Stack) {
	if t.skipped&(1<<action) != 0 {
		return
	}
	e := event{action: action, address: address, size: size, micros: time.Now().UnixMicro(), cache: c, label: *t.label}
	if t.hasStacks {
		e.stack = stack
	}
	if len(t.events) < t.limit {
		t.events = append(t.events, e)
		return
	}
	t.events[t.oldest] = e
	t.oldest, t.dropped = (t.oldest+1)%t.limit, t.dropped+1
}

func (t *trace) inOrder() []event { return slices.Concat(t.events[t.oldest:], t.events[:t.oldest]) }
