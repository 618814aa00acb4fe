package mem

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// A kernel without huge pages refuses the advice, and small pages serve.
func adviseHugePages(b []byte) { _ = unix.Madvise(b, unix.MADV_HUGEPAGE) }

// machineMemory returns the machine's available and total memory in bytes.
func machineMemory() (available, total int, err error) {
	var info unix.Sysinfo_t
	if err := unix.Sysinfo(&info); err != nil {
		return 0, 0, err
	}
	unit := int(info.Unit)
	available, total = int(info.Freeram)*unit, int(info.Totalram)*unit
	// Only /proc, which may be absent, counts the cache that can be reclaimed.
	if text, err := os.ReadFile("/proc/meminfo"); err == nil {
		_, rest, _ := strings.Cut(string(text), "MemAvailable:")
		var kibibytes int
		if _, err := fmt.Sscan(rest, &kibibytes); err == nil {
			available = min(kibibytes<<10, total)
		}
	}
	return available, total, nil
}
