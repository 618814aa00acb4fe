package cpu

import (
	"unsafe"

	"github.com/accel/accel/internal/host/workers"
	"github.com/accel/accel/kernel"
)

// scratchOf returns a worker's scratch memory as elements.
func scratchOf[T kernel.Float | uint32](scratch []byte) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(&scratch[0])), len(scratch)/int(unsafe.Sizeof(T(0))))
}

// arena hands out a worker's scratch memory.
type arena []float32

func arenaOf(w *workers.Worker) arena { return scratchOf[float32](w.Scratch()) }

// take returns n elements that start on a cache line.
func (a *arena) take(n int) []float32 {
	part := (*a)[:n:n]
	*a = (*a)[(n+15)&^15:]
	return part
}
