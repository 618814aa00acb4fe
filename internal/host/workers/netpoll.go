package workers

import (
	"os"
	"sync"
	"syscall"
	"time"
)

// pollInterval is how often a busy pool lets the scheduler look at the network.
const pollInterval = 250 * time.Microsecond

// network is a pipe to wait on. Go's scheduler polls sockets only when no goroutine is runnable, or else every 10 ms,
// and a goroutine that calls Gosched is runnable. So workers that only did that would keep a server's requests waiting.
var network struct {
	sync.Mutex
	due     time.Duration
	out, in *os.File
	waiter  syscall.RawConn // of out
	byte    [1]byte
	sent    bool
	broken  bool // there is no pipe, or the system cannot poll one
}

// pollNetwork parks the caller until the scheduler has polled the network, if that is due. It reports whether it did.
func pollNetwork(t time.Duration) bool {
	if !network.TryLock() {
		return false
	}
	defer network.Unlock()
	if network.broken || t < network.due {
		return false
	}
	network.due, network.sent = t+pollInterval, false
	if network.waiter == nil && !openPipe() || network.waiter.Read(bounce) != nil || !network.sent {
		network.broken = true
	} else if _, err := network.out.Read(network.byte[:]); err != nil {
		network.broken = true
	}
	return !network.broken
}

func openPipe() bool {
	out, in, err := os.Pipe()
	if err != nil || out.SetReadDeadline(time.Time{}) != nil { // which only a file that can be polled has
		return false
	}
	network.out, network.in = out, in
	network.waiter, err = out.SyscallConn()
	return err == nil
}

// bounce makes the pipe readable and asks to wait for that. It is called again after the wait.
func bounce(uintptr) (done bool) {
	if network.sent {
		return true
	}
	_, err := network.in.Write(network.byte[:])
	network.sent = err == nil
	return !network.sent
}
