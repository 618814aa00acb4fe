package cudalike

import (
	"time"

	"golang.org/x/sys/unix"
)

// nap sleeps for about that long, or less if a signal comes. Go's timers would take a millisecond at least.
func nap(pause time.Duration) { _ = unix.Nanosleep(new(unix.NsecToTimespec(int64(pause))), nil) }
