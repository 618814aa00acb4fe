package plugin

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unsafe"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/device/cache"
	"github.com/accel/accel/internal/device/dl"
	"github.com/accel/accel/internal/device/launching"
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/kernel"
)

// variant is a kernel that is loaded for one layout.
type variant struct {
	handle uintptr
	launching.Entry
}

func (d *device) Load(k *kernel.Kernel, _ string) (driver.Program, error) {
	return launching.NewVariants(k, func(layout driver.Layout) (*variant, error) {
		defer dl.KeepSignals()()
		described, build, err := d.describe(k, layout)
		if err != nil {
			return nil, err
		}
		v := &variant{Entry: launching.Entry{Items: int(described.items), Fallible: described.isFallible != 0}}
		load := func(binary []byte) error {
			return d.loss.Note(d.call(&d.load, d.index, uintptr(unsafe.Pointer(described)),
				uintptr(unsafe.Pointer(unsafe.SliceData(binary))), uintptr(len(binary)), uintptr(unsafe.Pointer(&v.handle))))
		}
		if native := k.Native(); native != nil && native.Source == "" {
			return v, load(native.Binary)
		}
		return v, build.Obtain(load, func() ([]byte, error) {
			binary, err := d.compileKernel(k, described)
			if err != nil {
				return nil, err
			}
			return binary, load(binary)
		})
	}), nil
}

func (d *device) IsCompiled(k *kernel.Kernel, _ string) bool {
	_, build, err := d.describe(k, driver.Layout{})
	return err == nil && (build.Source == "" || build.IsCached())
}

func (d *device) compileKernel(k *kernel.Kernel, described *cKernel) ([]byte, error) {
	output := new(cBytes)
	err := d.loss.Note(d.call(&d.compile, d.index, uintptr(unsafe.Pointer(described)), uintptr(unsafe.Pointer(output))))
	var given []byte
	if output.data != 0 {
		given = bytes.Clone(unsafe.Slice((*byte)(dl.Pointer(output.data)), output.size))
		dl.Func{Address: uintptr(d.releaseBytes)}.Call(uintptr(unsafe.Pointer(output)))
	}
	if failed, ok := errors.AsType[*driver.Error](err); ok && failed.Code == statusBadSource {
		return nil, &driver.CompileError{Kernel: k.String(), Log: string(given)}
	}
	return given, err
}

func flag(on bool) int32 {
	if on {
		return 1
	}
	return 0
}

func originOf(k *kernel.Kernel) int32 {
	switch {
	case k.Native() != nil:
		return originNative
	case slices.Contains(slices.Concat(kernels.AllKernels...), k):
		return originBuiltIn
	}
	return originGenerated
}

func formOf(role kernel.Role, isValue, isStrided bool) int32 {
	switch {
	case role == kernel.Slice:
		return formSlice
	case role == kernel.Uniform || isValue:
		return formValue
	case isStrided:
		return formStrided
	}
	return formElements
}

// describe returns a kernel as the plugin sees it, and as the disk cache does.
func (d *device) describe(k *kernel.Kernel, layout driver.Layout) (_ *cKernel, _ *cache.Build, err error) {
	var source driver.Source
	var flags []string
	origin := originOf(k)
	if native := k.Native(); native != nil {
		source = driver.Source{Text: native.Source, Entry: native.Entry, Items: native.GroupSize}
		flags = native.Flags
	} else if source, err = driver.Generate(k, d.info.Dialect, layout, int(d.described.groupItems)); err != nil {
		return nil, nil, err
	}

	parameters := make([]cParameter, len(k.Params()))
	for i, p := range k.Params() {
		isValue, isStrided, storage := layout.Operand(i)
		form := formOf(p.Role, isValue, isStrided)
		parameters[i] = cParameter{dl.CString(p.Name), dl.CString(cmp.Or(storage, p.DType).String()), form, flag(p.Read), flag(p.Write)}
	}
	described := &cKernel{
		operation: dl.CString(k.String()), source: dl.CString(source.Text), entry: dl.CString(source.Entry),
		flags: dl.CString(strings.Join(append(slices.Clone(flags), ""), "\n")), parameters: unsafe.SliceData(parameters),
		parameterCount: int32(len(parameters)), origin: origin, rank: int32(max(layout.Rank(), 1)), items: int32(source.Items), isFallible: flag(source.Fallible),
	}
	// The origin is part of the key, since the plugin may have its own form of a built-in kernel.
	target := fmt.Sprintf("%s plugin, origin %d: %s", d.info.Name, origin, dl.GoString(d.described.target))
	return described, &cache.Build{Kernel: k.String(), Target: target, Source: source.Text, Flags: flags}, nil
}
