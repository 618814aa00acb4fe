package cudalike

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/core/fallback"
	"github.com/accel/accel/internal/device/cache"
	"github.com/accel/accel/internal/device/dl"
	"github.com/accel/accel/internal/device/launching"
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/kernel"
)

// loaded is a kernel in a module of its own, which is never unloaded.
type loaded struct {
	function, module uintptr
	image            []byte // a driver that loads lazily may read it at the first launch
	maxColumns       int
}

type generatedProgram = launching.Fitted[*loaded]

type nativeProgram struct {
	loaded
	kernel *kernel.Kernel
}

func (p *nativeProgram) Kernel() *kernel.Kernel { return p.kernel }

func (p *nativeProgram) checkGroups(groups int) error {
	if groups > p.maxColumns {
		return fmt.Errorf("the device runs at most %d groups of this kernel, not %d", p.maxColumns, groups)
	}
	return nil
}

func (d *device) toolchain(compileBackend string) (*Toolchain, error) {
	if known, ok := d.toolchains.Load(compileBackend); ok {
		return known.(*Toolchain), nil
	}
	t, err := d.api.Toolchain(d.card, compileBackend)
	if err != nil {
		return nil, err
	}
	if t.NoCompiler != nil {
		d.fallbacks.Note(fallback.PTX, t.NoCompiler)
	}
	d.toolchains.Store(compileBackend, t)
	return t, nil
}

func (d *device) Load(k *kernel.Kernel, compileBackend string) (driver.Program, error) {
	if k.Native() != nil {
		return d.loadNative(k, compileBackend)
	}
	t, err := d.toolchain(compileBackend)
	if err != nil {
		return nil, err
	}
	program := launching.NewFitted(k, t.Generator, func(source launching.Source) (*loaded, error) {
		result, err := d.loadOrCompile(t, t.build(k, source.Text), source.Entry)
		result.maxColumns = d.card.MaxColumns(source.Items)
		return &result, err
	})
	if blas := d.blasFor(k); blas != nil {
		return &productProgram{program, blas, slices.Contains(kernels.MixedMatMulKernel, k)}, nil
	}
	return program, nil
}

func (t *Toolchain) build(k *kernel.Kernel, source string) *cache.Build {
	b := &cache.Build{Kernel: k.String(), Target: t.Target, Source: source, Flags: t.GeneratedFlags}
	if native := k.Native(); native != nil {
		b.Flags = slices.Concat(t.NativeFlags, native.Flags)
	}
	return b
}

func (d *device) IsCompiled(k *kernel.Kernel, compileBackend string) bool {
	native := k.Native()
	if native != nil && native.Source == "" {
		return true
	}
	t, err := d.toolchain(compileBackend)
	switch {
	case err != nil || t.Compile == nil:
		return false
	case native != nil:
		return t.build(k, native.Source).IsCached()
	}
	source, err := t.Source(k, launching.UsualCall(k))
	return err == nil && t.build(k, source.Text).IsCached()
}

func (d *device) loadNative(k *kernel.Kernel, compileBackend string) (_ *nativeProgram, err error) {
	native, p := k.Native(), &nativeProgram{kernel: k}
	if native.Source == "" {
		if err = checkWhole(native.Binary); err == nil {
			p.loaded, err = d.load(native.Binary, native.Entry)
		}
	} else {
		var t *Toolchain
		if t, err = d.toolchain(compileBackend); err != nil {
			return nil, err
		}
		if t.Compile == nil {
			return nil, fmt.Errorf("%s source needs the vendor's compiler, and the kernels are being built by %s; install it, or give a binary", native.Dialect, t.Target)
		}
		p.loaded, err = d.loadOrCompile(t, t.build(k, native.Source), native.Entry)
	}
	if err != nil {
		return nil, err
	}
	p.maxColumns = d.card.MaxColumns(native.GroupSize)
	return p, d.withContext(func() error {
		if d.api.CheckNative == nil {
			return nil
		}
		if err := d.api.CheckNative(p.function, native); err != nil {
			return errors.Join(err, d.api.UnloadModule.DoQuick(p.module))
		}
		return nil
	})
}

// loadOrCompile goes by way of the disk cache, if there is anything to compile.
func (d *device) loadOrCompile(t *Toolchain, b *cache.Build, entry string) (result loaded, err error) {
	if t.Compile == nil {
		return d.load([]byte(b.Source), entry)
	}
	load := func(image []byte) (err error) {
		result, err = d.load(image, entry)
		return err
	}
	err = b.Obtain(load, func() ([]byte, error) {
		image, err := t.Compile(b.Kernel, b.Source, b.Flags)
		if err != nil {
			return nil, err
		}
		return image, load(image)
	})
	return result, err
}

func (d *device) load(image []byte, entry string) (result loaded, err error) {
	defer dl.KeepSignals()()
	result.image = append(slices.Clip(image), 0)
	err = d.withContext(func() error {
		result.function, result.module, err = d.api.LoadKernel(result.image, entry)
		if err != nil && result.module != 0 {
			return errors.Join(fmt.Errorf(`the code has no kernel %s; is it extern "C"? %w`, entry, err), d.api.UnloadModule.DoQuick(result.module))
		}
		if err != nil {
			return fmt.Errorf("the binary is not one for %s (%s): %w", d.card.Name, d.card.Architecture, err)
		}
		return nil
	})
	return result, err
}

// checkWhole refuses a file that has been cut short. A driver is not told an image's size, and would read past it.
func checkWhole(image []byte) error {
	const fatBinary, fatHeader = "\x50\xed\x55\xba", 16
	needed := uint64(0)
	switch {
	case bytes.HasPrefix(image, []byte(elf.ELFMAG)):
		var header elf.Header64
		_, _ = binary.Decode(image, binary.LittleEndian, &header) // a short one is caught by its size
		needed = max(uint64(binary.Size(header)), header.Shoff+uint64(header.Shnum)*uint64(header.Shentsize), header.Phoff+uint64(header.Phnum)*uint64(header.Phentsize))
	case bytes.HasPrefix(image, []byte(fatBinary)):
		needed = fatHeader
		if len(image) >= fatHeader {
			needed += binary.LittleEndian.Uint64(image[8:])
		}
	}
	if needed > uint64(len(image)) {
		return fmt.Errorf("the binary is cut short: it has %d bytes of at least %d", len(image), needed)
	}
	return nil
}
