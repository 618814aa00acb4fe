// Package testkernels holds the kernels that tests and the conformance suite launch.
package testkernels

import "github.com/accel/accel/kernel"

//go:generate go run ../cmd/kernelgen

// Churn takes time in proportion to rounds, in a way that no compiler can shorten.
//
//accel:elementwise uniform=rounds
func Churn(state *int64, rounds int) {
	x := uint64(*state)
	for range rounds {
		x = (x^x>>29)*0x9E3779B97F4A7C15 + 1
	}
	*state = int64(x)
}

// Step multiplies and then adds, so that two steps give away their order.
//
//accel:elementwise uniform=factor,term
func Step(x *int32, factor, term int32) { *x = *x*factor + term }

// Lookup reads a table with no check of its own.
//
//accel:elementwise
func Lookup(index int32, table []int32) int32 { return table[index] }

// Reverse reverses each run of 64 elements through the group's shared memory.
//
//accel:group size=64
func Reverse(g kernel.Group, x []int32) {
	var run [64]int32
	for item := range g.Size {
		run[item] = x[g.Index*g.Size+item]
	}
	for item := range g.Size {
		x[g.Index*g.Size+item] = run[g.Size-1-item]
	}
}
