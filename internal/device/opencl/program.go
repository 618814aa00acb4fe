package opencl

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/compiler/emit/c"
	"github.com/accel/accel/internal/device/cache"
	"github.com/accel/accel/internal/device/dl"
	"github.com/accel/accel/internal/device/launching"
	"github.com/accel/accel/kernel"
)

type generatedProgram = launching.Fitted[*variant]

// variant is a generated kernel compiled for some of its launches.
type variant struct {
	mu     sync.Mutex // a kernel object holds its arguments until it is queued
	kernel uintptr
	bound  []*memory
}

// bind skips an argument that is still set. Generated code takes whole allocations, so most are.
func (v *variant) bind(q *queue, index int, m *memory) error {
	var handle uintptr
	if m != nil {
		if v.bound[index] == m {
			return nil
		}
		handle = m.handle
	}
	v.bound[index] = nil
	err := q.device.model.bind(q, v.kernel, uintptr(index), handle)
	if err == nil {
		v.bound[index] = m
	}
	return err
}

type nativeProgram struct {
	source *kernel.Kernel

	mu     sync.Mutex
	kernel uintptr
}

func (p *nativeProgram) Kernel() *kernel.Kernel { return p.source }

func (p *nativeProgram) badArgument(index int, cause error) error {
	param := p.source.Params()[index]
	return fmt.Errorf("argument %s, declared as %s: %w", param.Name, param.DType, cause)
}

func (d *device) Load(k *kernel.Kernel, _ string) (driver.Program, error) {
	if k.Native() != nil {
		return d.loadNative(k)
	}
	generator, err := d.generatorFor(k)
	if err != nil {
		return nil, err
	}
	return launching.NewFitted(k, generator, func(source launching.Source) (*variant, error) {
		object, err := d.loadOrCompile(d.generatedBuild(k, source), source.Entry)
		return &variant{kernel: object, bound: make([]*memory, len(k.Params())+1)}, err
	}), nil
}

// GeneratorOf returns the one for a device that has Intel's subgroups of those sizes, or none.
func GeneratorOf(items int, subgroups []int, isCPU bool) launching.Generator {
	const usual = 16 // which every recent GPU of Intel's has
	printer := c.Target{Dialect: kernel.OpenCLC, Halves: true, ReadOnly: !isCPU}
	if slices.Contains(subgroups, usual) {
		printer.Subgroup, printer.Narrowest = usual, slices.Min(subgroups) == usual
	}
	return launching.Generator{Printer: printer, Items: items, ForCPU: isCPU}
}

func (d *device) generatorFor(k *kernel.Kernel) (launching.Generator, error) {
	items, err := d.itemsFor(k)
	return GeneratorOf(items, d.intelSubgroups(), d.IsCPU()), err
}

// IntelGPUFlags returns the options for a kernel on one. Arc and PVC can give a thread twice the registers, at the price of
// half the threads. Earlier GPUs ignore the request.
func IntelGPUFlags(source launching.Source) []string {
	const manyBytes = 24 * 4
	if source.Held < manyBytes {
		return nil
	}
	return []string{"-cl-intel-256-GRF-per-thread"}
}

func (d *device) generatedBuild(k *kernel.Kernel, source launching.Source) *cache.Build {
	b := &cache.Build{Kernel: k.String(), Target: d.target, Source: source.Text, Flags: d.flags}
	if d.IsGPU() && d.IsIntels() {
		b.Flags = slices.Concat(d.flags, IntelGPUFlags(source))
	}
	return b
}

func (d *device) nativeBuild(k *kernel.Kernel) *cache.Build {
	return &cache.Build{Kernel: k.String(), Target: d.target, Source: k.Native().Source, Flags: k.Native().Flags}
}

func (d *device) IsCompiled(k *kernel.Kernel, _ string) bool {
	if native := k.Native(); native != nil {
		return native.Source == "" || d.nativeBuild(k).IsCached()
	}
	generator, err := d.generatorFor(k)
	if err != nil {
		return false
	}
	source, err := generator.Source(k, launching.UsualCall(k))
	return err == nil && d.generatedBuild(k, source).IsCached()
}

func (d *device) loadNative(k *kernel.Kernel) (_ *nativeProgram, err error) {
	native, p := k.Native(), &nativeProgram{source: k}
	b := d.nativeBuild(k)
	if native.Source == "" {
		p.kernel, err = d.fromBinary(b, native.Binary, native.Entry)
	} else {
		p.kernel, err = d.loadOrCompile(b, native.Entry)
	}
	if err != nil {
		return nil, err
	}
	if count := value[int](&cl.getKernelInfo, p.kernel, kernelArgCount); count != len(native.Params) {
		err = fmt.Errorf("%s takes %d arguments, and %d are declared", k, count, len(native.Params))
	}
	if limit := value[int](&cl.getKernelGroupInfo, p.kernel, d.id, kernelMaxGroupSize); limit < native.GroupSize {
		err = fmt.Errorf("%s can have at most %d items in a group on this device, not %d", k, limit, native.GroupSize)
	}
	if err != nil {
		cl.releaseKernel.release(p.kernel)
	}
	return p, err
}

// loadOrCompile returns a kernel object, by way of the disk cache.
func (d *device) loadOrCompile(b *cache.Build, entry string) (object uintptr, err error) {
	err = b.Obtain(func(binary []byte) error {
		object, err = d.fromBinary(b, binary, entry)
		return err
	}, func() ([]byte, error) {
		if err := d.checkLinker(); err != nil {
			return nil, err
		}
		defer dl.KeepSignals()()
		source := dl.CString(b.Source)
		program, err := cl.createProgramWithSource.create(d.context, 1, uintptr(unsafe.Pointer(&source)), 0)
		if err != nil {
			return nil, err
		}
		defer cl.releaseProgram.release(program)
		if object, err = d.build(program, b, entry); err != nil {
			return nil, err
		}
		return binaryOf(program), nil
	})
	return object, err
}

func (d *device) fromBinary(b *cache.Build, binary []byte, entry string) (uintptr, error) {
	defer dl.KeepSignals()()
	id, size, start := d.id, len(binary), &binary[0]
	program, err := cl.createProgramWithBinary.create(d.context, 1, uintptr(unsafe.Pointer(&id)), uintptr(unsafe.Pointer(&size)), uintptr(unsafe.Pointer(&start)), 0)
	if err != nil {
		return 0, fmt.Errorf("the binary is not one for %s: %w", d.text(deviceName), err)
	}
	defer cl.releaseProgram.release(program)
	return d.build(program, b, entry)
}

// build returns a kernel object, which keeps its program.
func (d *device) build(program uintptr, b *cache.Build, entry string) (uintptr, error) {
	id, options := d.id, strings.TrimSpace(d.options+" "+strings.Join(b.Flags, " "))
	err := cl.buildProgram.call(program, 1, uintptr(unsafe.Pointer(&id)), uintptr(unsafe.Pointer(dl.CString(options))), 0, 0)
	if err != nil {
		return 0, errors.Join(&driver.CompileError{Kernel: b.Kernel, Log: text(&cl.getProgramBuildInfo, program, d.id, programBuildLog)}, err)
	}
	object, err := cl.createKernel.create(program, uintptr(unsafe.Pointer(dl.CString(entry))))
	if err != nil {
		return 0, fmt.Errorf("the code has no kernel %s: %w", entry, err)
	}
	return object, nil
}

// binaryOf returns nil if the driver will not give one.
func binaryOf(program uintptr) []byte {
	binary := make([]byte, value[int](&cl.getProgramInfo, program, programBinarySizes))
	start := unsafe.SliceData(binary)
	if len(binary) == 0 || cl.getProgramInfo.call(program, programBinaries, unsafe.Sizeof(start), uintptr(unsafe.Pointer(&start)), 0) != nil {
		return nil
	}
	return binary
}
