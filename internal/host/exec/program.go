// Package exec runs kernels, copies and fills on the CPU, in pieces that
// workers can share.
package exec

import (
	"math"
	"unsafe"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/host/simd"
	"github.com/accel/accel/internal/host/workers"
	"github.com/accel/accel/kernel"
)

// Limits are those of a device whose kernels run here. A group is a loop, so only the kernel language bounds it.
var Limits = driver.Limits{GroupSize: math.MaxInt32, SerialGroups: true, Atomics32: true, Atomics64: true}

// Runner is the code behind an operation. Its results must not depend on how it
// splits a call.
type Runner interface {
	// Split returns the number of pieces, at least 1, and may set c.Step.
	Split(c *Call, threads int) int

	// Run does one piece. It panics to fault.
	Run(w *workers.Worker, c *Call, piece int)
}

// RunWhole does a call in one piece. The runner must split with [Call.SplitEvenly], by the call's count.
func RunWhole(r Runner, w *workers.Worker, c *Call) {
	r.Split(c, 1)
	c.Step[0] = c.Count
	r.Run(w, c, 0)
}

// Program is a kernel with the code that runs it.
type Program struct {
	Runner
	Source *kernel.Kernel

	// Inline, unless it is nil, gives the same results, cannot fault, and spends at most a few nanoseconds on an
	// element. So the caller of a small launch may run it, with [RunWhole].
	Inline Runner

	// Bounded is true if the time of a launch follows from the sizes of its arguments.
	Bounded bool
}

// Kernel implements driver.Program.
func (p *Program) Kernel() *kernel.Kernel { return p.Source }

// Portable returns the program that runs k through a loop such as [kernel.Kernel.Run].
func Portable(k *kernel.Kernel, loop func(*kernel.Frame)) *Program {
	if k.GroupSize() > 0 {
		return &Program{Source: k, Runner: groups{loop}}
	}
	return &Program{Source: k, Runner: &Elementwise{Params: k.Params(), Loop: loop, Grain: 4096, Set: simd.Generic}}
}

// Compiler builds kernels with the host's C compiler.
type Compiler interface {
	Load(*kernel.Kernel) (loop func(*kernel.Frame), err error)
	IsCompiled(*kernel.Kernel) bool
}

// CC is set, from init, by the package that has the cc compile backend.
var CC Compiler

// Call is a driver.Call with its memory resolved.
type Call struct {
	Shape []int
	Count int // the product of Shape
	Args  []Arg
	Step  [2]int // the Runner's own record of how it split the call
}

// Arg is a driver.Arg with its memory resolved. Data is nil for a value.
type Arg struct {
	kernel.Value
	DType   dtype.DType
	Strides []int
}

// Slice returns an array argument.
func Slice[T dtype.AnyElement](a *Arg) []T { return unsafe.Slice((*T)(a.Data), a.Len) }

// Bits returns a uniform argument. The functions that name a built-in kernel's arguments take it.
func Bits(a *Arg) uint64 { return a.Bits }

// Uniform returns an argument that is a value.
func Uniform[T dtype.AnyElement](a *Arg) T { return *(*T)(unsafe.Pointer(&a.Bits)) }

// SplitEvenly sets c.Step[0] to step and returns the pieces that cover total.
func (c *Call) SplitEvenly(total, step int) int {
	c.Step[0] = max(step, 1)
	return max((total+c.Step[0]-1)/c.Step[0], 1)
}

// SplitAmong is [Call.SplitEvenly] with a step of up to most that gives each thread as much. The step is a multiple of
// unit, and a total of under half of most is not split.
func (c *Call) SplitAmong(threads, total, most, unit int) int {
	most = max(most, unit)
	if total <= most/2 {
		return c.SplitEvenly(total, total)
	}
	pieces := ((total+most-1)/most + threads - 1) / threads * threads
	step := max((total+pieces-1)/pieces, most/4)
	return c.SplitEvenly(total, (step+unit-1)/unit*unit)
}

// Piece returns the part of total that a piece of [Call.SplitEvenly] covers.
func (c *Call) Piece(total, piece int) (begin, end int) {
	return piece * c.Step[0], min((piece+1)*c.Step[0], total)
}

// Frame returns the worker's frame, holding the call's arguments whole.
func (c *Call) Frame(w *workers.Worker) *kernel.Frame {
	f := &w.Frame
	f.Args, f.Count = f.Args[:0], c.Count
	for i := range c.Args {
		f.Args = append(f.Args, c.Args[i].Value)
	}
	return f
}
