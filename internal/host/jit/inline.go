package jit

import (
	"sync/atomic"

	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/internal/host/workers"
	"github.com/accel/accel/kernel"
)

// Inline returns a runner for the small calls of a kernel that [Kernel.IsQuick]. It does each in one piece, and
// finds the code for the plainest calls without working out their layout.
func (k *Kernel) Inline() exec.Runner { return &inline{Kernel: k} }

type inline struct {
	*Kernel
	plain atomic.Pointer[variant]
}

func (*inline) Split(*exec.Call, int) int { return 1 }

func (r *inline) Run(w *workers.Worker, c *exec.Call, _ int) {
	v, isPlain := r.plain.Load(), isPlain(r.source.Params(), c)
	if v == nil || !isPlain {
		number := r.variantFor(c)
		v = (*r.variants.Load())[number]
		if isPlain {
			r.plain.Store(v)
		}
	}
	if v.code == nil {
		exec.RunWhole(r.fallback, w, c)
		return
	}
	(*state)(&w.State).run(v, c, v.spanOf(c, 0, c.Count), func() {})
}

// isPlain reports whether each argument is a contiguous array of its parameter's type.
func isPlain(params []kernel.Param, c *exec.Call) bool {
	for i := range c.Args {
		if arg := &c.Args[i]; params[i].Role != kernel.Element || arg.Data == nil || arg.Strides != nil || arg.DType != params[i].DType {
			return false
		}
	}
	return true
}
