package jit

import (
	"errors"

	"github.com/accel/accel/internal/compiler/emit/amd64"
	"github.com/accel/accel/internal/compiler/emit/machine"
	"github.com/accel/accel/internal/host/simd"
)

var errGeneric = errors.New("it needs AVX2")

// InstructionSet returns that of the machine code which goes with a set of loops.
func InstructionSet(set *simd.Set) machine.Emitter {
	if set.Level >= 4 {
		return amd64.AVX512
	}
	return amd64.AVX2
}

// enter jumps to machine code, which returns to enter's caller.
//
//go:noescape
func enter(code uintptr, state *machine.Header)
