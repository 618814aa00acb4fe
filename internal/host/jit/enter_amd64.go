package jit

import "github.com/accel/accel/internal/compiler/emit/amd64"

// enter jumps to machine code, which returns to enter's caller.
//
//go:noescape
func enter(code uintptr, state *amd64.Header)
