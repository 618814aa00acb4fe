//go:build unix

package hostmem

import "golang.org/x/sys/unix"

func mapPages(size int, accessible bool) ([]byte, error) {
	protection := unix.PROT_NONE
	if accessible {
		protection = unix.PROT_READ | unix.PROT_WRITE
	}
	return unix.Mmap(-1, 0, size, protection, unix.MAP_PRIVATE|unix.MAP_ANON)
}

func unmapPages(mapping []byte) error { return unix.Munmap(mapping) }
