//go:build !amd64 && !arm64

package jit

import (
	"errors"

	"github.com/accel/accel/internal/compiler/emit/machine"
	"github.com/accel/accel/internal/host/simd"
)

var errGeneric = errors.New("it needs x86-64 or arm64")

// InstructionSet returns nil, since machine code is [Unavailable] for this architecture.
func InstructionSet(*simd.Set) machine.Emitter { return nil }

func enter(uintptr, *machine.Header) { panic(errGeneric) }
