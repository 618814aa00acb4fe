package jit

import (
	"errors"

	"golang.org/x/sys/cpu"

	"github.com/accel/accel/internal/compiler/emit/arm64"
	"github.com/accel/accel/internal/compiler/emit/machine"
	"github.com/accel/accel/internal/host/simd"
)

var errGeneric = errors.New("the instruction set generic was asked for")

// InstructionSet returns that of the machine code which goes with a set of loops.
func InstructionSet(*simd.Set) machine.Emitter { return arm64.NEON{LSE: cpu.ARM64.HasATOMICS} }

// enter jumps to machine code, which returns to enter's caller.
//
//go:noescape
func enter(code uintptr, state *machine.Header)
