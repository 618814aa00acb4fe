package fork

import (
	"os"

	"golang.org/x/sys/unix"
)

// newCanary returns nil on a kernel that cannot wipe a page.
func newCanary() *byte {
	page, err := unix.Mmap(-1, 0, os.Getpagesize(), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil || unix.Madvise(page, unix.MADV_WIPEONFORK) != nil {
		return nil
	}
	page[0] = 1
	return &page[0]
}
