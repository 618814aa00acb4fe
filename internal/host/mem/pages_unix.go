//go:build unix

package mem

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

func mapPages(size int, accessible bool) ([]byte, error) {
	protection := unix.PROT_NONE
	if accessible {
		protection = unix.PROT_READ | unix.PROT_WRITE
	}
	return unix.Mmap(-1, 0, size, protection, unix.MAP_PRIVATE|unix.MAP_ANON)
}

func unmapPages(mapping []byte) error { return unix.Munmap(mapping) }

func commitPages(pages []byte) error { return unix.Mprotect(pages, unix.PROT_READ|unix.PROT_WRITE) }

// Mapping afresh drops the memory at once on every system, which no advice does.
func decommitPages(pages []byte) error {
	_, err := unix.MmapPtr(-1, 0, unsafe.Pointer(&pages[0]), uintptr(len(pages)), unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_FIXED)
	return err
}

func addressLimit() int {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_AS, &limit) != nil || limit.Cur >= 1<<46 {
		return noAddressLimit
	}
	return int(limit.Cur)
}

func makeExecutable(pages []byte) error { return unix.Mprotect(pages, unix.PROT_READ|unix.PROT_EXEC) }
