// Package jit runs kernels as machine code, which it compiles for each layout of arguments when it first meets that.
package jit

import (
	"context"
	"fmt"
	"os"
	"runtime/pprof"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/accel/accel/internal/compiler/emit/machine"
	"github.com/accel/accel/internal/compiler/lower"
	"github.com/accel/accel/internal/compiler/ssa"
	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/internal/host/mem"
	"github.com/accel/accel/internal/host/simd"
	"github.com/accel/accel/internal/host/workers"
	"github.com/accel/accel/kernel"
)

// Unavailable returns why machine code cannot be used with an instruction set in this process, or nil if it can.
func Unavailable(set *simd.Set) error {
	if set == simd.Generic {
		return errGeneric
	}
	return refusal()
}

var refusal = sync.OnceValue(func() error {
	code, err := mem.MapCode(make([]byte, 1))
	if err != nil {
		return fmt.Errorf("the system refuses executable pages: %w", err)
	}
	return code.Release()
})

// Kernel is an [exec.Runner] for a generated kernel. Its code is freed once it is unreachable.
type Kernel struct {
	source   *kernel.Kernel
	set      machine.Emitter
	target   ssa.Target
	fallback exec.Runner     // for a layout that cannot be compiled
	profiled context.Context // has the label that names the kernel in profiles

	traits func() traits

	compiling sync.Mutex
	variants  atomic.Pointer[[]*variant] // only ever extended
}

// New compiles nothing yet. The set must not be [Unavailable]. The fallback must leave a call's Step[1] alone.
func New(source *kernel.Kernel, set *simd.Set, fallback exec.Runner) *Kernel {
	k := &Kernel{
		source: source, set: InstructionSet(set), target: InstructionSet(set).Target(), fallback: fallback,
		profiled: pprof.WithLabels(context.Background(), pprof.Labels("accel.kernel", source.String())),
		traits:   sync.OnceValue(func() traits { return traitsOf(source) }),
	}
	k.variants.Store(new([]*variant))
	return k
}

// NewReassociating is [New] for a kernel whose sums and products of floats may be taken in any order. The order that
// they get depends only on the instruction set and the number of terms.
func NewReassociating(source *kernel.Kernel, set *simd.Set, fallback exec.Runner) *Kernel {
	k := New(source, set, fallback)
	k.target.Reassociates = true
	return k
}

// IsQuick reports whether the kernel is elementwise, cannot fault, and takes at most a few nanoseconds over an element.
func (k *Kernel) IsQuick() bool { return k.traits().isQuick }

// variantFor returns the number of the one for a call. It blocks while that is compiled.
func (k *Kernel) variantFor(c *exec.Call) int {
	layout := k.layoutOf(c)
	number := k.find(&layout)
	// What is known of a loop decides how it is reassociated, and a result must not depend on what ran before.
	if number < 0 && len(*k.variants.Load()) >= manyVariants && !k.target.Reassociates {
		layout = inexact(layout)
		number = k.find(&layout)
	}
	if number >= 0 {
		return number
	}
	k.compiling.Lock()
	defer k.compiling.Unlock()
	if number := k.find(&layout); number >= 0 {
		return number
	}
	v := &variant{layout: layout}
	if err := v.compile(k, c); err != nil && printsKernels() {
		fmt.Fprintf(os.Stderr, "accel: %s runs its Go loop: %v\n", k.source, err)
	}
	variants := append(slices.Clip(*k.variants.Load()), v)
	k.variants.Store(&variants)
	return len(variants) - 1
}

func (k *Kernel) find(layout *lower.Layout) int {
	return slices.IndexFunc(*k.variants.Load(), func(v *variant) bool { return v.layout == *layout })
}

// Split implements [exec.Runner], and sets Step[1] to the variant. A piece has a fixed cost, not a fixed count.
func (k *Kernel) Split(c *exec.Call, threads int) int {
	const pieceCycles = 32 << 10
	c.Step[1] = k.variantFor(c)
	v := (*k.variants.Load())[c.Step[1]]
	if v.code == nil {
		return k.fallback.Split(c, threads)
	}
	if c.Count == 1 {
		return c.SplitEvenly(1, 1)
	}
	step := min(64*pieceCycles/int(max(v.cost.Load(), 1)), v.mostElements)
	unit := 1
	switch {
	case step > 256: // pieces then share no cache line
		unit = 64
	case k.source.GroupSize() == 0:
		unit = k.target.Lanes
	}
	return c.SplitAmong(threads, c.Count, step, unit)
}

// Run implements [exec.Runner].
func (k *Kernel) Run(w *workers.Worker, c *exec.Call, piece int) {
	v := (*k.variants.Load())[c.Step[1]]
	if v.code == nil {
		k.fallback.Run(w, c, piece)
		return
	}
	if !w.IsExternal() { // whose goroutine has labels of its own
		pprof.SetGoroutineLabels(k.profiled)
		defer pprof.SetGoroutineLabels(context.Background())
	}
	begin, end := c.Piece(c.Count, piece)
	cycles := (*state)(&w.State).run(v, c, v.spanOf(c, begin, end), func() { w.Yield() })
	if piece%16 == 7 || piece == 0 && !k.traits().isQuick { // often enough, and without every core writing to it
		v.cost.Store((v.cost.Load() + 64*cycles/int64(end-begin)) / 2)
	}
}
