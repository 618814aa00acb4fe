package weightfile

import (
	"os"
	"unsafe"

	"golang.org/x/sys/windows"
)

func mapFile(file *os.File, size int) (mapped []byte, release func() error) {
	mapping, err := windows.CreateFileMapping(windows.Handle(file.Fd()), nil, windows.PAGE_READONLY, 0, 0, nil)
	if err != nil {
		return nil, nil
	}
	defer func() { _ = windows.CloseHandle(mapping) }() // the view keeps it
	address, err := windows.MapViewOfFile(mapping, windows.FILE_MAP_READ, 0, 0, uintptr(size))
	if err != nil {
		return nil, nil
	}
	return unsafe.Slice(*(**byte)(unsafe.Pointer(&address)), size), func() error { return windows.UnmapViewOfFile(address) }
}
