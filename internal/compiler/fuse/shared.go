package fuse

import (
	"runtime"
	"sync"
	"weak"

	"github.com/accel/accel/kernel"
)

// live has the fused kernels that are still in use, by a key for what each is made of. A graph uses one, and so does each
// device that has loaded it, so capturing the same work again compiles nothing.
var live = struct {
	sync.Mutex
	byKey map[string]weak.Pointer[kernel.Kernel]
}{byKey: map[string]weak.Pointer[kernel.Kernel]{}}

// share returns the kernel with a key, which it builds if there is none.
func share(key string, build func() *kernel.Kernel) *kernel.Kernel {
	live.Lock()
	defer live.Unlock()
	k := live.byKey[key].Value()
	if k == nil {
		k = build()
		live.byKey[key] = weak.Make(k)
		runtime.AddCleanup(k, forget, key)
	}
	return k
}

// forget drops a key, unless it has a new kernel by now.
func forget(key string) {
	live.Lock()
	defer live.Unlock()
	if live.byKey[key].Value() == nil {
		delete(live.byKey, key)
	}
}
