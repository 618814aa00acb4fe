//go:build unix

package weightfile

import (
	"os"

	"golang.org/x/sys/unix"
)

func mapFile(file *os.File, size int) (mapped []byte, release func() error) {
	mapped, err := unix.Mmap(int(file.Fd()), 0, size, unix.PROT_READ, unix.MAP_SHARED)
	if err != nil {
		return nil, nil
	}
	return mapped, func() error { return unix.Munmap(mapped) }
}
