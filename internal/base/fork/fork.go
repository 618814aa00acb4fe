// Package fork tells whether this process was forked from the one that began to
// use a device. Go itself never does that, but C code in the process can, and the
// child then has none of the threads that the devices rely on.
package fork

import (
	"os"
	"sync"
	"sync/atomic"
)

// marker is either a byte that the kernel zeroes in a child, or a process id.
type marker struct {
	canary *byte
	pid    int
}

var watched atomic.Pointer[marker]

// Watch marks this process as the parent.
var Watch = sync.OnceFunc(func() { watched.Store(&marker{canary: newCanary(), pid: os.Getpid()}) })

// InChild reports whether the process was forked after Watch.
func InChild() bool {
	w := watched.Load()
	switch {
	case w == nil:
		return false
	case w.canary != nil:
		return *w.canary == 0
	}
	return w.pid != os.Getpid()
}
