// Package launching has what the backends that compile generated kernels share: a program for each layout,
// the packing of arguments, the reading back of faults, and a wait that can be cancelled.
package launching

import (
	"sync"
	"sync/atomic"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/kernel"
)

// Variants is a [driver.Program] that is compiled, into a V, for each layout that it meets.
type Variants[V any] struct {
	kernel  *kernel.Kernel
	compile func(driver.Layout) (V, error)

	compiling sync.Mutex
	latest    atomic.Pointer[variant[V]]
}

// variant is a link of a list, which is short: a kernel meets few layouts.
type variant[V any] struct {
	layout   driver.Layout
	compiled V
	previous *variant[V]
}

// NewVariants compiles nothing yet.
func NewVariants[V any](k *kernel.Kernel, compile func(driver.Layout) (V, error)) *Variants[V] {
	return &Variants[V]{kernel: k, compile: compile}
}

// Kernel implements [driver.Program].
func (p *Variants[V]) Kernel() *kernel.Kernel { return p.kernel }

func (p *Variants[V]) find(layout *driver.Layout) *variant[V] {
	v := p.latest.Load()
	for v != nil && v.layout != *layout {
		v = v.previous
	}
	return v
}

// Prepare implements [driver.Preparer].
func (p *Variants[V]) Prepare(calls []driver.Call) error {
	for i := range calls {
		if layout := driver.LayoutOf(p.kernel, &calls[i]); p.find(&layout) == nil {
			if err := p.add(layout); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *Variants[V]) add(layout driver.Layout) error {
	p.compiling.Lock()
	defer p.compiling.Unlock()
	if p.find(&layout) != nil {
		return nil
	}
	compiled, err := p.compile(layout)
	if err == nil {
		p.latest.Store(&variant[V]{layout, compiled, p.latest.Load()})
	}
	return err
}

// For returns the variant of a call that has been prepared.
func (p *Variants[V]) For(call *driver.Call) V {
	if v := p.latest.Load(); v.previous == nil {
		return v.compiled
	}
	layout := driver.LayoutOf(p.kernel, call)
	return p.find(&layout).compiled
}
