package cpu

import (
	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/internal/host/simd"
)

// These choose among the host kernels for a product of integers.

func integerRowGroups(_ *simd.Set, c *exec.Call) int {
	p := productOf(c)
	if p.b.col != 1 || p.n == 1 {
		return 0
	}
	return p.c.Len / p.n
}

func integerDotGroups(set *simd.Set, c *exec.Call) int {
	p := productOf(c)
	if p.a.col != 1 || p.b.row != 1 || integerRowGroups(set, c) > 0 {
		return 0
	}
	return p.c.Len / p.n
}
