//go:build unix

package cache

import (
	"fmt"
	"os"
	"syscall"
)

// makePrivate refuses a folder in which another user could have left code for this one to run.
func makePrivate(dir string) error {
	info, err := os.Stat(dir)
	switch {
	case err != nil:
		return err
	case int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid():
		return fmt.Errorf("%s belongs to another user", dir)
	case info.Mode().Perm()&0o022 != 0:
		return fmt.Errorf("other users can write to %s; remove it", dir)
	case info.Mode().Perm()&0o077 != 0:
		_ = os.Chmod(dir, info.Mode().Perm()&0o700) // on a read-only disk it is still safe to read
	}
	return nil
}
