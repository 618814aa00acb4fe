package dl

import (
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// disposition is the kernel's struct sigaction. Its first word is the handler.
type disposition [4]uintptr

const ignore = 1 // SIG_IGN

var signals struct {
	sync.Mutex
	keepers int
	saved   [65]disposition
}

// KeepSignals goes around a call in which a driver may start up or compile. LLVM and UCX, which
// drivers link, take over signals there, and Go's nil dereferences then kill the process. The function
// that it returns puts back the handlers that were replaced.
//
// SIGFPE is left to the driver. Go checks its own divisors, and PoCL needs the signal to survive a kernel's.
func KeepSignals() (restore func()) {
	signals.Lock()
	defer signals.Unlock()
	signals.keepers++
	if signals.keepers == 1 {
		for signal := range keptSignals {
			sigaction(signal, nil, &signals.saved[signal])
		}
	}
	return restoreSignals
}

func restoreSignals() {
	signals.Lock()
	defer signals.Unlock()
	signals.keepers--
	goHandler := signals.saved[unix.SIGSEGV][0]
	for signal := range keptSignals {
		var now disposition
		sigaction(signal, nil, &now)
		// The other two are what package os/signal may have set meanwhile.
		if now != signals.saved[signal] && now[0] != goHandler && now[0] != ignore {
			sigaction(signal, &signals.saved[signal], nil)
		}
	}
}

func keptSignals(yield func(unix.Signal) bool) {
	for signal := unix.Signal(1); signal <= 64; signal++ {
		isLibcs := 32 <= signal && signal <= 34
		if signal != unix.SIGKILL && signal != unix.SIGSTOP && signal != unix.SIGFPE && !isLibcs && !yield(signal) {
			return
		}
	}
}

func sigaction(signal unix.Signal, set, old *disposition) {
	const maskSize = 8
	// It fails only for a signal that cannot be handled.
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(signal), uintptr(unsafe.Pointer(set)), uintptr(unsafe.Pointer(old)), maskSize, 0, 0)
}
