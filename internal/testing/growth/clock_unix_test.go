//go:build unix

package growth

import (
	"syscall"
	"time"
)

// clock returns the CPU time that the process has used, which other processes disturb little.
func clock() time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		panic(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
