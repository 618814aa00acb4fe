// The race detector's runtime does not survive a bare fork.

//go:build !race

package accel_test

import (
	"errors"
	"runtime"
	"runtime/debug"
	"syscall"
	"testing"

	"github.com/accel/accel"
	. "github.com/accel/accel/internal/testing/testenv"
)

// inFork returns what check reports in a child of fork(2), which has only this thread.
func inFork(t *testing.T, check func() bool) bool {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	check() // grows the stack, which the child may not be able to
	runtime.Gosched()
	pid, _, errno := syscall.RawSyscall6(syscall.SYS_CLONE, uintptr(syscall.SIGCHLD), 0, 0, 0, 0, 0)
	if errno != 0 {
		t.Fatal(errno)
	}
	if pid == 0 {
		var status uintptr
		if !check() {
			status = 1
		}
		_, _, _ = syscall.RawSyscall(syscall.SYS_EXIT_GROUP, status, 0, 0)
	}
	var status syscall.WaitStatus
	Must(syscall.Wait4(int(pid), &status, 0, nil))
	return status.Exited() && status.ExitStatus() == 0
}

func TestBadFork(t *testing.T) {
	if !inFreshProcess(t) {
		return
	}
	dev := Must(accel.OpenDevice("cpu"))
	s, a, ctx := dev.DefaultStream(), dev.Accelerator(), t.Context()
	b := filled(s, 4, 1)
	refused := func() bool {
		for _, err := range [...]error{a.Init(), ErrorOf(a.Device(0)), step(s, b, 1, 0), ErrorOf(s.Alloc(1)), s.Synchronize(ctx), dev.Synchronize(ctx)} {
			if !errors.Is(err, accel.ErrBadFork) {
				return false
			}
		}
		return !a.IsInitialized()
	}
	Equal(t, inFork(t, refused), true)
	Equal(t, refused(), false)
	Equal(t, Must(first(s, b)), 1)
}
