package headroom

import "golang.org/x/sys/windows"

// canMap commits as the heap does. It touches no page, and so uses no memory.
func canMap(size int) bool {
	address, err := windows.VirtualAlloc(0, uintptr(size), windows.MEM_RESERVE|windows.MEM_COMMIT, windows.PAGE_READWRITE)
	if err == nil {
		_ = windows.VirtualFree(address, 0, windows.MEM_RELEASE) // it is a whole region
	}
	return err == nil
}
