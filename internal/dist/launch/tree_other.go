//go:build !linux

package launch

import (
	"errors"
	"os"
	"slices"
	"syscall"
)

// Here only the processes that were started are known, not what they start.

func adoptOrphans() {}

func childAttributes() *syscall.SysProcAttr { return nil }

func survivors(started []*os.Process) []*os.Process {
	return slices.DeleteFunc(slices.Clone(started), func(p *os.Process) bool {
		err := p.Signal(syscall.Signal(0))
		return errors.Is(err, os.ErrProcessDone) || errors.Is(err, syscall.EINVAL)
	})
}
