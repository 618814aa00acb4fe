//go:build !race

package snapshot_test

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/snapshot"
)

// endless repeats some instructions for ever.
type endless struct {
	unit string
	at   int
}

func (e *endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = e.unit[e.at]
		e.at = (e.at + 1) % len(e.unit)
	}
	return len(p), nil
}

func TestRefusesWhatALimitOnMemoryCannotHold(t *testing.T) {
	const variable = "SNAPSHOT_TEST_GROWING"
	units := map[string]string{
		"list": "(" + strings.Repeat("N", 1000) + "e", "memo": "\x94", "stack": "N", "floats": "G123456780",
		"events": "}\x8c\x06action\x8c\x05allocs0",
	}
	unit, isChild := units[os.Getenv(variable)]
	if !isChild {
		for name := range units {
			cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
			cmd.Env = append(os.Environ(), variable+"="+name)
			if output, err := cmd.CombinedOutput(); err != nil {
				t.Errorf("%s: %v\n%.500s", name, err, output)
			}
		}
		return
	}
	var pages int
	Must(fmt.Sscan(string(Must(os.ReadFile("/proc/self/statm"))), &pages))
	limit := uint64(pages*os.Getpagesize() + 256<<20)
	OK(t, unix.Setrlimit(unix.RLIMIT_AS, &unix.Rlimit{Cur: limit, Max: limit}))
	Fails(t, ErrorOf(snapshot.Read(io.MultiReader(strings.NewReader("\x80\x04]"), io.LimitReader(&endless{unit: unit}, 128<<20)))), nil, "needs more memory")
}
