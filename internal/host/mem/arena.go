package mem

import (
	"slices"
	"sync"
)

// arena shares out one mapping, for a system that allows only one for code. Any goroutine may use it.
type arena struct {
	memory []byte

	mu    sync.Mutex
	taken []extent // in order
}

type extent struct{ begin, end int }

// take returns the first room for so many bytes at a multiple of 64 from the start, or nil if there is none.
func (a *arena) take(size int) []byte {
	const alignment = 64
	a.mu.Lock()
	defer a.mu.Unlock()
	begin, before := 0, 0
	for before < len(a.taken) && a.taken[before].begin < begin+size {
		begin = (a.taken[before].end + alignment - 1) / alignment * alignment
		before++
	}
	if begin+size > len(a.memory) {
		return nil
	}
	a.taken = slices.Insert(a.taken, before, extent{begin, begin + size})
	return a.memory[begin:][:size:size]
}

// giveBack takes what take has returned.
func (a *arena) giveBack(room []byte) {
	begin := int(address(room) - address(a.memory))
	a.mu.Lock()
	defer a.mu.Unlock()
	a.taken = slices.DeleteFunc(a.taken, func(e extent) bool { return e.begin == begin })
}
