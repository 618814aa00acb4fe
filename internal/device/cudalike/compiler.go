package cudalike

import (
	"errors"
	"fmt"
	"runtime"
	"unsafe"

	"github.com/accel/accel/driver"
	emitc "github.com/accel/accel/internal/compiler/emit/c"
	"github.com/accel/accel/internal/compiler/grid"
	"github.com/accel/accel/internal/device/dl"
	"github.com/accel/accel/internal/device/launching"
	"github.com/accel/accel/kernel"
)

// Compiler is NVRTC, hiprtc or CNRTC, which differ in little but their names.
type Compiler struct {
	Version            Function // *major, *minor
	Create             Function // *program, source, and nulls
	Build              Function // program, count, options
	LogSize, Log       Function // program, *size; program, *text
	OutputSize, Output Function // program, *size; program, *bytes
	Destroy            Function // the address of the program
}

// Release returns the compiler's version.
func (c *Compiler) Release() (major, minor int32, err error) {
	err = c.Version.Do(uintptr(unsafe.Pointer(&major)), uintptr(unsafe.Pointer(&minor)))
	return major, minor, err
}

// Toolchain returns one for source in a dialect, with no flags yet.
func (c *Compiler) Toolchain(name string, dialect kernel.Dialect) (*Toolchain, error) {
	major, minor, err := c.Release()
	if err != nil {
		return nil, err
	}
	isGPU := dialect == kernel.CUDAC
	printer := emitc.Target{Dialect: dialect, Halves: isGPU, ReadOnly: isGPU, Staged: !isGPU}
	return &Toolchain{Target: fmt.Sprintf("%s %d.%d", name, major, minor), Compile: c.Compile, Generator: GeneratorFor(printer)}, nil
}

// GeneratorFor returns the generator that suits a card.
func GeneratorFor(printer grid.Printer) launching.Generator {
	return launching.Generator{Printer: printer, Items: 256}
}

// Compile blocks while the compiler runs. A refusal is a [driver.CompileError] under that name.
func (c *Compiler) Compile(name, source string, flags []string) ([]byte, error) {
	defer dl.KeepSignals()()
	text := dl.CString(source)
	defer runtime.KeepAlive(text)
	program, err := c.Create.Get(uintptr(unsafe.Pointer(text)), 0, 0, 0, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = c.Destroy.Do(uintptr(unsafe.Pointer(&program))) }() // it fails only for no program

	options := make([]*byte, len(flags)+1)
	for i, flag := range flags {
		options[i] = dl.CString(flag)
	}
	if err := c.Build.Do(program, uintptr(len(flags)), uintptr(unsafe.Pointer(&options[0]))); err != nil {
		log, logErr := fetch(program, &c.LogSize, &c.Log)
		return nil, errors.Join(&driver.CompileError{Kernel: name, Log: Text(log)}, err, logErr)
	}
	return fetch(program, &c.OutputSize, &c.Output)
}

func fetch(program uintptr, sizeOf, read *Function) ([]byte, error) {
	var size int
	if err := sizeOf.Do(program, uintptr(unsafe.Pointer(&size))); err != nil {
		return nil, err
	}
	bytes := make([]byte, size+1) // a size may leave out the zero at the end
	return bytes[:size], read.Do(program, uintptr(unsafe.Pointer(&bytes[0])))
}
