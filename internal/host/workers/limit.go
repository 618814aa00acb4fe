package workers

import (
	"runtime"
	"sync/atomic"
)

var limit atomic.Int64 // or 0 for none

// SetLimit bounds the workers, or with 0 leaves that to GOMAXPROCS, and returns the bound that there was. A worker
// that is over it ends once it has finished its operation.
func SetLimit(threads int) (previous int) {
	previous = int(limit.Swap(int64(threads)))
	pool.mu.Lock()
	defer pool.mu.Unlock()
	spawnLocked(int(pool.readySources.Load()))
	return previous
}

// Threads returns the most workers that there may be.
func Threads() int {
	threads := runtime.GOMAXPROCS(0)
	if most := int(limit.Load()); most > 0 {
		return min(threads, most)
	}
	return threads
}
