//go:build unix

package headroom

import (
	"errors"

	"golang.org/x/sys/unix"
)

// canMap maps as the heap does. It touches no page, and so uses no memory.
func canMap(size int) bool {
	mapped, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err == nil {
		_ = unix.Munmap(mapped) // it is a whole mapping
	}
	return !errors.Is(err, unix.ENOMEM)
}
