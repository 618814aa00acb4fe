package accel

import (
	"runtime"
	"slices"
	"sync"
	"weak"
)

// nurserySize is how many new buffers are held before the survivors are watched.
const nurserySize = 256

// leakWatch frees the buffers that a program drops. Go's collector cannot see device
// memory, so it would not hurry on their account.
//
// Watching a buffer costs more than allocating it, and most are freed at once. So new
// ones are held in a nursery, and only those that outlive it get a weak pointer. The
// pointers are looked at after each collection, and when memory runs out: unlike a
// cleanup for each buffer, that has found every leak by the time it returns.
type leakWatch struct {
	sweeping sync.Mutex // taken before mu

	mu      sync.Mutex
	nursery []*Buffer
	watched []watchedBuffer
	armed   bool // a sweep will follow the next collection
	found   holders
}

type watchedBuffer struct {
	handle  weak.Pointer[Buffer]
	storage *storage
	size    int
}

func (w *leakWatch) watch(b *Buffer) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if n := len(w.nursery); n > 0 && w.nursery[n-1].storage.state.Closed() {
		w.nursery[n-1] = b
		return
	}
	if len(w.nursery) == nurserySize {
		w.promoteLocked(nurserySize / 2)
	}
	w.nursery = append(w.nursery, b)
	w.armLocked()
}

// promoteLocked lets go of the oldest buffers in the nursery.
func (w *leakWatch) promoteLocked(count int) {
	for _, b := range w.nursery[:count] {
		if !b.storage.state.Closed() {
			w.watched = append(w.watched, watchedBuffer{weak.Make(b), b.storage, b.size})
		}
	}
	w.nursery = slices.Delete(w.nursery, 0, count)
}

func (w *leakWatch) armLocked() {
	if w.armed {
		return
	}
	w.armed = true
	runtime.AddCleanup(new(*byte), func(w *leakWatch) {
		w.sweeping.Lock()
		defer w.sweeping.Unlock()
		w.sweep()
		w.mu.Lock()
		defer w.mu.Unlock()
		w.promoteLocked(len(w.nursery))
		w.armed = false
		if len(w.watched) > 0 {
			w.armLocked()
		}
	}, w)
}

// sweep frees the watched buffers whose handles are gone. The caller holds sweeping.
func (w *leakWatch) sweep() {
	w.mu.Lock()
	watched := w.watched
	w.watched = nil
	w.mu.Unlock()

	watched = slices.DeleteFunc(watched, func(b watchedBuffer) bool {
		// In this order, since only an unreachable handle cannot be freed in between.
		if b.handle.Value() == nil && !b.storage.state.Closed() {
			w.reclaim(b)
		}
		return b.storage.state.Closed()
	})

	w.mu.Lock()
	defer w.mu.Unlock()
	w.watched = append(watched, w.watched...)
}

func (w *leakWatch) reclaim(b watchedBuffer) {
	h := b.storage.heap
	site := ""
	if block := b.storage.block; block != nil {
		// A leak is seldom alone, so the next buffers of its size will say where they are made.
		site = block.Stack.Site()
		if block.Stack == nil {
			h.allocator.Suspect(b.size)
		}
	}
	b.storage.state.Close()
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.found == nil {
		w.found = holders{}
	}
	w.found.add(site, b.size, 1)
	h.leaked.Add(1)
}

// Leaks returns the buffers of device and pinned memory that were dropped without Free and
// have been reclaimed since the sums were last reset, by where they were made, largest first.
// A leak is found a garbage collection or two after it was dropped.
//
// With history off the first leaks have no site. Later buffers of their sizes record one, so
// a loop that goes on leaking gives itself away.
func (d *Device) Leaks() []Holder {
	w := &d.orZero().leaks
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.found.largestFirst()
}

func (w *leakWatch) forget() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.found = nil
}

// collect frees every buffer that has been dropped. It runs the garbage collector.
func (w *leakWatch) collect() {
	w.sweeping.Lock()
	defer w.sweeping.Unlock()
	w.mu.Lock()
	w.promoteLocked(len(w.nursery))
	w.mu.Unlock()
	runtime.GC()
	w.sweep()
}
