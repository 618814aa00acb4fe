package launch

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// adoptOrphans keeps every descendant below this process, even one that starts a session of its own.
func adoptOrphans() { _ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) } // without it, fewer are found

// childAttributes tell a child if this process is killed.
func childAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM} }

// survivors returns the living children of this process: those that it started while any lives, and then the orphans.
// Their own children become orphans in turn.
func survivors(started []*os.Process) (left []*os.Process) {
	isStarted := func(pid int) bool {
		return slices.ContainsFunc(started, func(p *os.Process) bool { return p.Pid == pid })
	}
	var orphans []*os.Process
	files, _ := filepath.Glob("/proc/[0-9]*/stat") // the pattern is sound
	for _, file := range files {
		stat, _ := os.ReadFile(file) // one that has ended is not scanned
		var pid, parent int
		var state string
		_, _ = fmt.Sscan(string(stat), &pid)
		if _, err := fmt.Sscan(string(stat[bytes.LastIndexByte(stat, ')')+1:]), &state, &parent); err != nil || parent != os.Getpid() {
			continue
		}
		p, _ := os.FindProcess(pid) // which does not fail on Linux
		switch {
		case isStarted(pid):
			left = append(left, p)
		case state != "Z" || !reap(pid):
			orphans = append(orphans, p)
		}
	}
	if len(left) > 0 {
		return left
	}
	return orphans
}

// reap reports whether a child is gone. One shows as a zombie once its first thread has ended, while others may run on.
func reap(pid int) bool {
	reaped, err := unix.Wait4(pid, nil, unix.WNOHANG, nil)
	return reaped == pid || err != nil
}
