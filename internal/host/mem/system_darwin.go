package mem

import (
	"os"

	"golang.org/x/sys/unix"
)

func adviseHugePages([]byte) {}

// machineMemory returns the machine's available and total memory in bytes.
func machineMemory() (available, total int, err error) {
	size, err := unix.SysctlUint64("hw.memsize")
	if err != nil {
		return 0, 0, err
	}
	pages, err := unix.SysctlUint32("vm.page_free_count")
	return int(pages) * os.Getpagesize(), int(size), err
}
