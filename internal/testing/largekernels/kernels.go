// Package largekernels has kernels whose every item has the largest array that the language allows.
package largekernels

import "github.com/accel/accel/kernel"

//go:generate go run ../../compiler/kernelgen

// Triangle returns the sum of the numbers up to n, from a table of them all.
//
//accel:elementwise
func Triangle(n int32) int32 {
	var sums [8192]int32
	for i := 1; i < len(sums); i++ {
		sums[i] = sums[i-1] + int32(i)
	}
	return sums[n]
}

// TriangleInGroups is [Triangle] in place.
//
//accel:group size=256
func TriangleInGroups(g kernel.Group, x []int32) {
	for item := range g.Size {
		x[g.Index*g.Size+item] = Triangle(x[g.Index*g.Size+item])
	}
}
