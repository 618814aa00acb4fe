//go:build unix

package dl

import (
	"unsafe"

	"github.com/ebitengine/purego"
)

func open(name string, global bool) (uintptr, error) {
	if global {
		return purego.Dlopen(name, purego.RTLD_NOW|purego.RTLD_GLOBAL)
	}
	return purego.Dlopen(name, purego.RTLD_NOW|purego.RTLD_LOCAL)
}

func symbol(handle uintptr, name string) uintptr {
	address, _ := purego.Dlsym(handle, name) // 0 says all that the error does
	return address
}

// File returns the path of the library that has the function, as the loader found it, or "" if that is not known.
func (f Func) File() string {
	var info struct{ file, base, symbol, address uintptr }
	dladdr := Func{Address: symbol(purego.RTLD_DEFAULT, "dladdr")}
	if dladdr.Address == 0 || int32(dladdr.Call(f.Address, uintptr(unsafe.Pointer(&info)))) == 0 {
		return ""
	}
	return GoString(info.file)
}
