// Package kernels has those of the stencil example.
package kernels

import "github.com/accel/accel/kernel"

//go:generate go tool accel gen

// Weights say how much of a cell's next value comes from itself, and how much from each of its six neighbours.
type Weights struct{ Centre, Neighbour float32 }

// Diffuse returns a cell's next value. The faces of the box are held at zero.
//
//accel:elementwise uniform=w
func Diffuse(at kernel.Index3, now []float32, w Weights) float32 {
	if !isInside(at.X, at.Width) || !isInside(at.Y, at.Height) || !isInside(at.Z, at.Depth) {
		return 0
	}
	row, plane := at.Width, at.Height*at.Width
	i := at.Z*plane + at.Y*row + at.X
	around := now[i-1] + now[i+1] + now[i-row] + now[i+row] + now[i-plane] + now[i+plane]
	return w.Centre*now[i] + w.Neighbour*around
}

func isInside(coordinate, size int) bool { return coordinate > 0 && coordinate < size-1 }
