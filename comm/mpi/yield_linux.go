package mpi

import "golang.org/x/sys/unix"

// yieldThread lets another process have the core, which may be the rank that is awaited.
func yieldThread() { _, _, _ = unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0) }
