package hazard

import (
	"cmp"
	"slices"
	"unsafe"
)

// lock takes the queue's lock, and then those of the operation's memories.
func (q *Queue) lock(op *Op) {
	sortByMemory(op.Accesses)
	q.mu.Lock()
	lockMemories(op.Accesses)
}

// unlock undoes lock.
func (q *Queue) unlock(op *Op) {
	closed := unlockMemories(op.Accesses)
	q.mu.Unlock()
	if closed {
		releaseClosed(op.Accesses)
	}
}

func lockOrder(a Access) uintptr { return uintptr(unsafe.Pointer(a.Memory)) }

// sortByMemory sorts the few accesses of most operations by insertion, which is quicker.
func sortByMemory(accesses []Access) {
	if len(accesses) > 8 {
		slices.SortFunc(accesses, func(a, b Access) int { return cmp.Compare(lockOrder(a), lockOrder(b)) })
		return
	}
	for i := range accesses {
		for j := i; j > 0 && lockOrder(accesses[j]) < lockOrder(accesses[j-1]); j-- {
			accesses[j], accesses[j-1] = accesses[j-1], accesses[j]
		}
	}
}

// lockMemories takes accesses that are sorted.
func lockMemories(accesses []Access) {
	var previous *Memory
	for i := range accesses {
		if m := accesses[i].Memory; m != previous {
			m.mu.Lock()
			previous = m
		}
	}
}

// unlockMemories reports whether one of them is closed. Close may have found its lock held, so the caller must
// then call releaseClosed, once it holds no lock.
func unlockMemories(accesses []Access) (closed bool) {
	var previous *Memory
	for i := range accesses {
		if m := accesses[i].Memory; m != previous {
			m.mu.Unlock()
			closed = closed || m.closed.Load()
			previous = m
		}
	}
	return closed
}

func releaseClosed(accesses []Access) {
	for i := range accesses {
		if m := accesses[i].Memory; m.closed.Load() {
			m.tryRelease()
		}
	}
}
