//go:build !amd64

package jit

import "github.com/accel/accel/internal/compiler/emit/amd64"

func enter(uintptr, *amd64.Header) { panic("jit: there is no machine code for this architecture") }
