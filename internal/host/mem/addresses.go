package mem

import (
	"errors"
	"math"
	"os"
	"runtime"
	"sync"
)

// noAddressLimit is what addressLimit returns where there is none.
const noAddressLimit = math.MaxInt

var errFewAddresses = errors.New("the process is near its limit on addresses (ulimit -v)")

// sparingMu keeps two callers of MapSparingly from counting on the same addresses.
var sparingMu sync.Mutex

// AddressesAreLimited reports whether the process has a limit such as that of "ulimit -v".
func AddressesAreLimited() bool { return addressLimit() != noAddressLimit }

// MapSparingly is Map for memory that may fill the process. Under a limit on addresses it leaves some for those who
// cannot do without: Go's heap, threads, the workers' scratch memory and machine code.
func MapSparingly(size int) (*Region, error) {
	limit := addressLimit()
	if limit == noAddressLimit {
		return Map(size)
	}
	sparingMu.Lock()
	defer sparingMu.Unlock()
	kibibytes, _ := number(valueOf(readText(os.DirFS("/"), "proc/self/status"), "VmSize:"))
	if size > limit-kibibytes<<10-spareAddresses(limit) {
		return nil, errFewAddresses
	}
	return Map(size)
}

// spareAddresses allows for Go's heap to reach its next collection, in arenas of 64 MiB, and for each thread's stack and scratch.
func spareAddresses(limit int) int {
	const arenas, perThread = 128 << 20, 16 << 20
	_, growth := goHeap()
	return min(arenas+growth+perThread*runtime.GOMAXPROCS(0), limit/4)
}
