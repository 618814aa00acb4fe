package mem

import (
	"fmt"
	"runtime"
	"sync"
	"syscall"
	_ "unsafe" // for go:linkname

	"golang.org/x/sys/unix"
)

// This file follows Apple's "Porting just-in-time compilers to Apple silicon". Code lies in memory that is mapped with
// MAP_JIT, which each thread may either write or run, and never both. The hardened runtime allows a process one such
// mapping if it has the entitlement com.apple.security.cs.allow-jit, and otherwise none. Pages that mprotect has made
// executable would be no way round that: the call succeeds, and the process is killed when it runs them.

// jitSize is that of the mapping. Only the pages that have been written take memory.
const jitSize = 256 << 20

var jitMemory = sync.OnceValues(func() (*arena, error) {
	const protection = unix.PROT_READ | unix.PROT_WRITE | unix.PROT_EXEC
	mapping, err := unix.Mmap(-1, 0, jitSize, protection, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_JIT)
	if err != nil {
		return nil, fmt.Errorf("MAP_JIT, which under the hardened runtime needs the entitlement com.apple.security.cs.allow-jit: %w", err)
	}
	return &arena{memory: mapping}, nil
})

func placeCode(text []byte) ([]byte, error) {
	memory, err := jitMemory()
	if err != nil {
		return nil, err
	}
	placed := memory.take(len(text))
	if placed == nil {
		return nil, fmt.Errorf("the %d MiB for machine code are full", jitSize>>20)
	}
	runtime.LockOSThread() // the permission is the thread's, which must run no other goroutine meanwhile
	defer runtime.UnlockOSThread()
	_, _, _ = callSystem(writeProtectAddress, 0, 0, 0)
	copy(placed, text)
	_, _, _ = callSystem(writeProtectAddress, 1, 0, 0)
	_, _, _ = callSystem(invalidateAddress, uintptr(address(placed)), uintptr(len(placed)), 0)
	return placed, nil
}

func releaseCode(text []byte) error {
	memory, err := jitMemory()
	if err == nil {
		memory.giveBack(text)
	}
	return err
}

// callSystem calls a function of libSystem, as package unix does. Neither of these two returns anything.
//
//go:linkname callSystem syscall.syscall
func callSystem(function, a1, a2, a3 uintptr) (r1, r2 uintptr, err syscall.Errno)

// The addresses of jumps to them, which the assembly sets.
var writeProtectAddress, invalidateAddress uintptr

//go:cgo_import_dynamic accel_write_protect pthread_jit_write_protect_np "/usr/lib/libSystem.B.dylib"
//go:cgo_import_dynamic accel_invalidate sys_icache_invalidate "/usr/lib/libSystem.B.dylib"
