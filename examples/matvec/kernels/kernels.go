// Package kernels has those of the mat-vec example. All that they know of the format comes from package q8.
package kernels

import (
	"github.com/accel/accel/examples/matvec/q8"
	"github.com/accel/accel/kernel"
)

//go:generate go tool accel gen

// Quantise rounds one block of numbers.
//
//accel:elementwise
func Quantise(block kernel.Index, out q8.Vector, numbers []float32) {
	out.Block(int(block)).Set(numbers[block*q8.BlockLen:][:q8.BlockLen])
}

// MatVec returns one element of a matrix times a vector.
//
//accel:elementwise
func MatVec(row kernel.Index, matrix, x q8.Vector) float32 {
	return matrix[int(row)*len(x):][:len(x)].Dot(x)
}
