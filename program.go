package accel

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/device/launching"
	"github.com/accel/accel/kernel"
)

// CompileError is in the chain of an error from a kernel that does not compile. It has the
// compiler's log.
type CompileError = driver.CompileError

// Load builds a kernel now, so that a compile error comes early and a launch on contiguous, aligned arrays
// seldom has to. It blocks while the compiler runs, unless the result is in the disk cache.
func (d *Device) Load(k *kernel.Kernel) error {
	return d.do("Device.Load", func() error {
		if k == nil || k.Name() == "" {
			return errNil("kernel")
		}
		p, err := d.program(k)
		if err == nil && p.preparer != nil {
			err = p.preparer.Prepare([]driver.Call{*launching.UsualCall(k)})
		}
		return err
	})
}

// IsCompiled reports whether [Device.Load] would compile nothing, in this process or in a new one.
func (d *Device) IsCompiled(k *kernel.Kernel) bool {
	if d.check() != nil || k == nil || k.Name() == "" || d.checkKernel(k) != nil {
		return false
	}
	inspector, ok := d.driver.(driver.CompileInspector)
	if !ok {
		return !d.accelerator.Traits().CompilesKernels
	}
	return inspector.IsCompiled(k, d.accelerator.driverCompileBackend())
}

// program is a kernel on one device, for one compile backend.
type program struct {
	choice *string // the accelerator's compileBackend

	loading  sync.Mutex
	ready    atomic.Bool
	loaded   driver.Program
	preparer driver.Preparer
}

// programTable lets different kernels compile at once, and none hold up a launch of another.
type programTable struct {
	mu   sync.Mutex
	byID atomic.Pointer[[]*program] // replaced, never changed
}

func (t *programTable) find(id int, choice *string) *program {
	if all := t.byID.Load(); all != nil && id < len(*all) && (*all)[id] != nil && (*all)[id].choice == choice {
		return (*all)[id]
	}
	return nil
}

func (t *programTable) add(id int, choice *string) *program {
	t.mu.Lock()
	defer t.mu.Unlock()
	if p := t.find(id, choice); p != nil {
		return p
	}
	var all []*program
	if old := t.byID.Load(); old != nil {
		all = slices.Clone(*old)
	}
	all = append(all, make([]*program, max(id+1-len(all), 0))...)
	all[id] = &program{choice: choice}
	t.byID.Store(&all)
	return all[id]
}

func (d *Device) checkKernel(k *kernel.Kernel) error {
	switch native, own := k.Native(), d.accelerator.Dialect(); {
	case native == nil || native.Dialect == own:
	case native.Dialect == kernel.HostC && d.accelerator.Name() == "cpu":
		return invalid("%s needs the package backend/cpu/cc; import it", native.Dialect)
	default:
		return invalid("the kernel is %s, and this device takes %s", native.Dialect, cmp.Or(own, "no native code"))
	}
	for _, param := range k.Params() {
		if !d.Supports(param.DType) {
			return invalid("the device does not support %s, the type of %s", param.DType, param.Name)
		}
	}
	return d.checkLimits(k)
}

func (d *Device) program(k *kernel.Kernel) (*program, error) {
	choice := d.accelerator.compileBackend.Load()
	p := d.programs.find(k.ID(), choice)
	if p != nil && p.ready.Load() {
		return p, nil
	}
	if err := d.checkKernel(k); err != nil {
		return nil, err
	}
	p = d.programs.add(k.ID(), choice)
	p.loading.Lock()
	defer p.loading.Unlock()
	if !p.ready.Load() {
		loaded, err := d.driver.Load(k, d.accelerator.driverCompileBackend())
		if err != nil {
			return nil, err
		}
		p.loaded = loaded
		p.preparer, _ = loaded.(driver.Preparer)
		p.ready.Store(true)
	}
	return p, nil
}
