package cudalike

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/device/dl"
	"github.com/accel/accel/kernel"
)

// This file has what HIP took over from CUDA unchanged.

// CUDAKind sorts a status that CUDA and HIP share. After those that lose the device, its context fails every call.
func CUDAKind(status int32) error {
	switch status {
	case 2:
		return driver.ErrOutOfMemory
	case 214, 700, 702, 709, 710, 714, 715, 716, 717, 718, 719:
		return driver.ErrDeviceLost
	}
	return nil
}

// CUDALaunch returns [API.Launch] for cuLaunchKernel or hipModuleLaunchKernel.
func CUDALaunch(launch Function) func(function, columns, rows, items, stream, params uintptr) error {
	return func(function, columns, rows, items, stream, params uintptr) error {
		return launch.DoQuick(function, columns, rows, 1, items, 1, 1, 0, stream, params, 0)
	}
}

// CUDALoader returns [API.LoadKernel].
func CUDALoader(load func(image []byte) (module uintptr, err error), getFunction Function) func([]byte, string) (uintptr, uintptr, error) {
	return func(image []byte, entry string) (function, module uintptr, err error) {
		if module, err = load(image); err != nil {
			return 0, 0, err
		}
		function, err = getFunction.Get(module, uintptr(unsafe.Pointer(dl.CString(entry))))
		return function, module, err
	}
}

// CUDAChecker returns [API.CheckNative]. It passes over the parameters if the driver cannot describe them.
func CUDAChecker(functionAttribute, paramInfo Function) func(uintptr, *kernel.Native) error {
	const maxThreadsPerBlock = 0
	return func(function uintptr, native *kernel.Native) error {
		if limit, err := functionAttribute.Get(maxThreadsPerBlock, function); err == nil && int(limit) < native.GroupSize {
			return fmt.Errorf("%s can have at most %d items in a group on this device, not %d", native.Entry, limit, native.GroupSize)
		}
		var sizes []int
		for {
			var offset, size int
			err := paramInfo.Do(function, uintptr(len(sizes)), uintptr(unsafe.Pointer(&offset)), uintptr(unsafe.Pointer(&size)))
			if errors.Is(err, errors.ErrUnsupported) {
				return nil
			}
			if err != nil { // there are no more
				return checkSizes(native, sizes)
			}
			sizes = append(sizes, size)
		}
	}
}

func checkSizes(native *kernel.Native, sizes []int) error {
	if len(sizes) != len(native.Params) {
		return fmt.Errorf("%s takes %d arguments, and %d are declared", native.Entry, len(sizes), len(native.Params))
	}
	for i, p := range native.Params {
		declared := p.DType.Size()
		if p.Role == kernel.Slice {
			declared = 8 // a pointer
		}
		if declared != sizes[i] {
			return fmt.Errorf("argument %s of %s has %d bytes, and is declared with %d", p.Name, native.Entry, sizes[i], declared)
		}
	}
	return nil
}
