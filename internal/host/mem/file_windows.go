package mem

import (
	"os"
	"unsafe"

	"golang.org/x/sys/windows"
)

// fileGranularity is what the offset of a mapping must be a multiple of.
const fileGranularity = 64 << 10

func mapFilePages(file *os.File, offset, size int, writable bool) ([]byte, error) {
	var protection, access uint32 = windows.PAGE_READONLY, windows.FILE_MAP_READ
	if writable {
		protection, access = windows.PAGE_WRITECOPY, windows.FILE_MAP_COPY
	}
	section, err := windows.CreateFileMapping(windows.Handle(file.Fd()), nil, protection, 0, 0, nil)
	if err != nil {
		return nil, err
	}
	defer func() { _ = windows.CloseHandle(section) }() // the view keeps it
	start, err := windows.MapViewOfFile(section, access, uint32(offset>>32), uint32(offset), uintptr(size))
	if err != nil {
		return nil, err
	}
	return unsafe.Slice(*(**byte)(unsafe.Pointer(&start)), size), nil
}

func unmapFilePages(mapping []byte) error { return windows.UnmapViewOfFile(uintptr(address(mapping))) }

// Unlocking pages that are not locked takes them out of the working set, and then reports that they were not locked.
func evictFilePages(pages []byte) {
	_ = windows.VirtualUnlock(uintptr(address(pages)), uintptr(len(pages)))
}
