//go:build unix

package mem

import (
	"os"

	"golang.org/x/sys/unix"
)

// fileGranularity is what the offset of a mapping must be a multiple of.
var fileGranularity = os.Getpagesize()

func mapFilePages(file *os.File, offset, size int, writable bool) ([]byte, error) {
	protection, flags := unix.PROT_READ, unix.MAP_SHARED
	if writable {
		protection, flags = unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_NORESERVE
	}
	return unix.Mmap(int(file.Fd()), int64(offset), size, protection, flags)
}

func unmapFilePages(mapping []byte) error { return unix.Munmap(mapping) }

func evictFilePages(pages []byte) { _ = unix.Madvise(pages, unix.MADV_DONTNEED) } // it is only advice
