package mlu

import (
	"os"
	"unsafe"

	"github.com/accel/accel/internal/device/dl"
)

// profilerTable is cnpxApi_t of version 5. CNPX has no library: a profiler fills in this table, and may keep it.
var profilerTable struct {
	_, version           uint32
	_                    [6]uintptr
	rangeStart, rangeEnd uintptr
	_                    [20]uintptr
}

// profilerRanges looks for a profiler where cnpx.h does: in the process, and then in CNPX_LIB_PATH.
func profilerRanges() func(name string) (end func()) {
	const entry = "cnpxInitInternal"
	fill := dl.Process().Func(entry)
	if path := os.Getenv("CNPX_LIB_PATH"); fill.Address == 0 && path != "" {
		if library, err := dl.Open(path); err == nil {
			fill = library.Func(entry)
		}
	}
	if fill.Address == 0 {
		return nil
	}
	profilerTable.version = 5
	fill.Call(uintptr(unsafe.Pointer(&profilerTable)))
	start, end := dl.Func{Address: profilerTable.rangeStart}, dl.Func{Address: profilerTable.rangeEnd}
	if start.Address == 0 || end.Address == 0 {
		return nil
	}
	return func(name string) func() {
		var handle uintptr
		start.Call(uintptr(unsafe.Pointer(dl.CString(name))), uintptr(unsafe.Pointer(&handle)))
		return func() { end.Quick(handle) }
	}
}
