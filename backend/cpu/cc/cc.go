// Package cc gives the cpu backend the compile backend "cc", which builds kernels with the host's C
// compiler so that they are vectorised, and lets it launch native kernels in host C:
//
//	import _ "github.com/accel/accel/backend/cpu/cc"
//
//	err := dev.Accelerator().SetCompileBackend("cc")
//
// The compiler is the command in CC, or else cc, and must take GCC's options. A program that imports
// this package is no longer a static binary.
package cc

import (
	"fmt"
	"sync"
	"unsafe"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/compiler/emit/c"
	"github.com/accel/accel/internal/compiler/lower"
	"github.com/accel/accel/internal/device/cache"
	"github.com/accel/accel/internal/device/dl"
	"github.com/accel/accel/internal/host/cc"
	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/kernel"
)

func init() { exec.CC = compiler{} }

type compiler struct{}

// describe returns the compiler and what it is to build.
func describe(k *kernel.Kernel) (*cc.Compiler, *cache.Build, error) {
	cc, err := cc.Find()
	if err != nil {
		return nil, nil, err
	}
	b := &cache.Build{Kernel: k.String(), Target: cc.Target}
	if native := k.Native(); native != nil {
		b.Source, b.Flags = c.HostHeader+"#line 1\n"+native.Source, native.Flags
		return cc, b, nil
	}
	printed, err := c.Print(k, kernel.HostC, &lower.Layout{}, 0)
	b.Source = printed.Text
	return cc, b, err
}

func isPrebuilt(k *kernel.Kernel) bool { return k.Native() != nil && k.Native().Source == "" }

func (compiler) IsCompiled(k *kernel.Kernel) bool {
	if isPrebuilt(k) {
		return true
	}
	_, b, err := describe(k)
	return err == nil && b.IsCached()
}

func (compiler) Load(k *kernel.Kernel) (func(*kernel.Frame), error) {
	name := c.Entry
	if k.Native() != nil {
		name = k.Native().Entry
	}
	var entry dl.Func
	load := func(binary []byte) error {
		library, err := cc.Load(binary)
		if err != nil {
			return err
		}
		if entry = library.Func(name); entry.Address == 0 {
			return fmt.Errorf("the code has no function %s", name)
		}
		return nil
	}
	loop := func(f *kernel.Frame) { run(entry, f) }
	if isPrebuilt(k) {
		return loop, load(k.Native().Binary)
	}
	cc, b, err := describe(k)
	if err != nil {
		return nil, err
	}
	return loop, b.Obtain(load, func() ([]byte, error) {
		binary, err := cc.Compile(b.Kernel, b.Source, b.Flags)
		if err != nil {
			return nil, err
		}
		return binary, load(binary)
	})
}

var reports = sync.Pool{New: func() any { return new(driver.FaultRecord) }}

// run panics for a fault, as a kernel's Go loop does. The frame is a worker's, and so on the heap.
func run(entry dl.Func, f *kernel.Frame) {
	report := reports.Get().(*driver.FaultRecord) // only one that holds no fault is put back
	entry.Quick(uintptr(unsafe.Pointer(&f.Args[0])), uintptr(f.Begin), uintptr(f.End), uintptr(f.Count), uintptr(unsafe.Pointer(&report.Kind)))
	if report.Kind != 0 {
		panic(report.Err())
	}
	reports.Put(report)
}
