// Package hostkernel runs kernels' Go loops, for a backend whose memory the host can reach. It lets a new
// backend work before it has a compiler.
package hostkernel

import (
	"fmt"
	"sync"
	"unsafe"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/core/layout"
	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/internal/host/workers"
	"github.com/accel/accel/kernel"
)

var externalWorkers = sync.Pool{New: func() any { return workers.NewExternal(exec.ScratchFor(kernel.MaxArgs)) }}

// Run does one call of k on the calling goroutine, whatever the layout of its arguments. Bytes gives all of an
// allocation's contents. The error is the kernel's fault, for a [driver.Fault].
func Run(k *kernel.Kernel, call driver.Call, bytes func(driver.Memory) []byte) error {
	if k.Native() != nil {
		return fmt.Errorf("%s is a native kernel, which has no Go loop", k)
	}
	whole := wholeCall{exec.Portable(k, k.Run), &exec.Call{Shape: call.Shape, Count: layout.Product(call.Shape)}}
	for _, from := range call.Args {
		arg := exec.Arg{Value: kernel.Value{Bits: from.Bits}, DType: from.DType, Strides: from.Strides}
		if from.Memory != nil {
			arg.Data = unsafe.Pointer(&bytes(from.Memory)[from.Offset])
			arg.Len = from.DType.Count(from.Size)
		}
		whole.call.Args = append(whole.call.Args, arg)
	}
	w := externalWorkers.Get().(*workers.Worker)
	defer externalWorkers.Put(w)
	_, err := w.Parallel(whole, 1, nil)
	return err
}

// wholeCall is all the pieces of a call as one.
type wholeCall struct {
	runner exec.Runner
	call   *exec.Call
}

func (c wholeCall) Run(w *workers.Worker, _ int) {
	for piece := range c.runner.Split(c.call, 1) {
		c.runner.Run(w, c.call, piece)
	}
}
