package mem

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

func mapPages(size int, accessible bool) ([]byte, error) {
	var kind, protection uint32 = windows.MEM_RESERVE, windows.PAGE_NOACCESS
	if accessible {
		kind, protection = windows.MEM_RESERVE|windows.MEM_COMMIT, windows.PAGE_READWRITE
	}
	start, err := windows.VirtualAlloc(0, uintptr(size), kind, protection)
	if err != nil {
		return nil, err
	}
	return unsafe.Slice(*(**byte)(unsafe.Pointer(&start)), size), nil
}

func unmapPages(mapping []byte) error {
	return windows.VirtualFree(uintptr(address(mapping)), 0, windows.MEM_RELEASE)
}

func commitPages(pages []byte) error {
	_, err := windows.VirtualAlloc(uintptr(address(pages)), uintptr(len(pages)), windows.MEM_COMMIT, windows.PAGE_READWRITE)
	return err
}

func decommitPages(pages []byte) error {
	return windows.VirtualFree(uintptr(address(pages)), uintptr(len(pages)), windows.MEM_DECOMMIT)
}

// Windows limits only what is committed.
func addressLimit() int { return noAddressLimit }

// Large pages need a privilege that programs seldom hold.
func adviseHugePages([]byte) {}

var globalMemoryStatusEx = windows.NewLazySystemDLL("kernel32.dll").NewProc("GlobalMemoryStatusEx")

// machineMemory returns the machine's available and total memory in bytes.
func machineMemory() (available, total int, err error) {
	var status struct { // MEMORYSTATUSEX
		length, load     uint32
		total, available uint64
		_                [5]uint64
	}
	status.length = uint32(unsafe.Sizeof(status))
	if ok, _, err := globalMemoryStatusEx.Call(uintptr(unsafe.Pointer(&status))); ok == 0 {
		return 0, 0, err
	}
	return int(status.available), int(status.total), nil
}

func makeExecutable(pages []byte) error {
	var before uint32
	return windows.VirtualProtect(uintptr(address(pages)), uintptr(len(pages)), windows.PAGE_EXECUTE_READ, &before)
}

var flushInstructionCache = windows.NewLazySystemDLL("kernel32.dll").NewProc("FlushInstructionCache")

func flushInstructions(pages []byte) error {
	ok, _, err := flushInstructionCache.Call(uintptr(windows.CurrentProcess()), uintptr(address(pages)), uintptr(len(pages)))
	if ok == 0 {
		return err
	}
	return nil
}
