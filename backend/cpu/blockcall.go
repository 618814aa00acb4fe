package cpu

import (
	"sync"
	"unsafe"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/internal/host/workers"
	"github.com/accel/accel/kernel"
)

const maxRank = driver.MaxRank

// blockCall is a call of an elementwise kernel on a block of some matrices, with the memory that it needs.
type blockCall struct {
	exec.Call
	shape   [2]int
	args    [kernel.MaxArgs]exec.Arg
	strides [kernel.MaxArgs][2]int
}

var blockCalls = sync.Pool{New: func() any { return new(blockCall) }}

// start leaves it with no argument.
func (b *blockCall) start(rows, cols int) {
	b.shape = [2]int{rows, cols}
	b.Call = exec.Call{Shape: b.shape[:], Count: rows * cols, Args: b.args[:0]}
}

// add appends the block of an argument that starts at an element and has those strides. A value stays as it is.
func (b *blockCall) add(arg exec.Arg, offset, row, col int) {
	strides := &b.strides[len(b.Args)]
	*strides = [2]int{row, col}
	if arg.Data != nil {
		arg.Data, arg.Strides = unsafe.Add(arg.Data, offset*arg.DType.Size()), strides[:]
		arg.Len = (b.shape[0]-1)*row + (b.shape[1]-1)*col + 1
	}
	if *strides == [2]int{b.shape[1], 1} {
		arg.Strides = nil
	}
	b.Args = append(b.Args, arg)
}

func (b *blockCall) run(r exec.Runner, w *workers.Worker) { exec.RunWhole(r, w, &b.Call) }
