package dl

import (
	"fmt"
	"path/filepath"

	"golang.org/x/sys/windows"
)

// open never searches the working directory, where anyone may have left a library.
func open(name string, _ bool) (uintptr, error) {
	flags := uintptr(windows.LOAD_LIBRARY_SEARCH_DEFAULT_DIRS)
	if filepath.IsAbs(name) {
		flags |= windows.LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR
	}
	handle, err := windows.LoadLibraryEx(name, 0, flags)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", name, err)
	}
	return uintptr(handle), nil
}

func symbol(handle uintptr, name string) uintptr {
	address, _ := windows.GetProcAddress(windows.Handle(handle), name) // 0 says all that the error does
	return address
}

// File returns the path of the library that has the function, as the loader found it, or "" if that is not known.
func (f Func) File() string {
	const flags = windows.GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | windows.GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT
	var module windows.Handle
	if windows.GetModuleHandleEx(flags, (*uint16)(Pointer(f.Address)), &module) != nil {
		return ""
	}
	path := make([]uint16, windows.MAX_LONG_PATH)
	length, _ := windows.GetModuleFileName(module, &path[0], uint32(len(path))) // or 0
	return windows.UTF16ToString(path[:length])
}
