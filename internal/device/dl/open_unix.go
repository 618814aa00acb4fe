//go:build unix

package dl

import "github.com/ebitengine/purego"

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
