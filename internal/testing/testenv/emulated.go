package testenv

import (
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"testing"
)

// isEmulated reports whether this is an arm64 test on another machine, as under go test -exec qemu-aarch64.
var isEmulated = sync.OnceValue(func() bool {
	if runtime.GOARCH != "arm64" {
		return false
	}
	host, err := exec.Command("go", "env", "GOHOSTARCH").Output()
	return err == nil && strings.TrimSpace(string(host)) != runtime.GOARCH
})

// Command returns one for a program that was built for the test's architecture. If the test is emulated, so is that.
func Command(t testing.TB, program string, args ...string) *exec.Cmd {
	if isEmulated() {
		return exec.CommandContext(t.Context(), "qemu-aarch64", append([]string{program}, args...)...)
	}
	return exec.CommandContext(t.Context(), program, args...)
}
