package jit

import (
	"fmt"
	"os"
	"runtime"
	"sync/atomic"

	"github.com/accel/accel/internal/base/setting"
	"github.com/accel/accel/internal/compiler/emit/machine"
	"github.com/accel/accel/internal/compiler/lower"
	"github.com/accel/accel/internal/compiler/ssa"
	"github.com/accel/accel/internal/compiler/vector"
	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/internal/host/mem"
	"github.com/accel/accel/kernel"
)

// variant is the kernel for one layout.
type variant struct {
	layout lower.Layout
	code   *machine.Code // or nil if it cannot be compiled
	pages  mem.Code
	tables map[int][]byte

	mostElements int // in a piece, however light they are

	// cost is the cycles for 64 elements or groups: first a guess, and then what recent pieces have counted.
	cost atomic.Int64
}

func printsKernels() bool {
	on, _ := setting.Bool(setting.PrintKernels) // the cpu backend has refused a value that it cannot read
	return on
}

// maxState bounds the memory for a kernel's arrays, of which it has a copy for each lane.
const maxState = 16 << 20

func (v *variant) compile(k *Kernel, first *exec.Call) error {
	fn, err := lower.Kernel(k.source, &v.layout)
	if err != nil {
		return err
	}
	fn = vector.Vectorise(fn, k.target)
	if printsKernels() {
		fmt.Fprint(os.Stderr, fn)
	}
	if err := fn.Verify(); err != nil {
		return err
	}
	code, err := k.set.Compile(fn)
	if err != nil {
		return err
	}
	if code.StateSize > maxState {
		return fmt.Errorf("its arrays would take %d bytes", code.StateSize)
	}
	v.pages, err = mem.MapCode(code.Text)
	if err != nil {
		return err
	}
	runtime.AddCleanup(v, func(pages mem.Code) { _ = pages.Release() }, v.pages)
	v.code = &machine.Code{Inputs: code.Inputs, StateSize: code.StateSize}
	v.tables = tablesOf(fn)
	v.mostElements = mostElements(k.source.Params(), &v.layout, first)
	v.cost.Store(int64(64*fn.Cycles) / int64(v.unitOf(first)))
	return nil
}

// mostElements returns how many take as long to come from memory and go back as a piece should.
func mostElements(params []kernel.Param, layout *lower.Layout, c *exec.Call) int {
	pieceBytes, bytes := 384<<10, 0
	if layout.Operands[0].Traffic == ssa.Overwritten {
		pieceBytes *= 2 // a piece then ends with a wait for memory
	}
	for i, p := range params {
		size := c.Args[i].DType.Size()
		switch {
		case p.Role == kernel.Uniform || c.Args[i].Data == nil:
		case p.Role == kernel.Element && p.Read && p.Write:
			bytes += 2 * size
		default:
			bytes += size
		}
	}
	return pieceBytes / max(bytes, 1)
}

// unitOf returns how many of a call's elements the code counts as one.
func (v *variant) unitOf(c *exec.Call) int {
	if v.layout.ByRows {
		return c.Shape[len(c.Shape)-1]
	}
	return 1
}

// spanOf gives a row to the piece that has its last element.
func (v *variant) spanOf(c *exec.Call, begin, end int) span {
	if unit := v.unitOf(c); unit > 1 {
		return span{begin / unit, end / unit}
	}
	return span{begin, end}
}
