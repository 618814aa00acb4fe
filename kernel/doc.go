// Package kernel is what the author of a kernel imports.
//
// A kernel is an ordinary Go function in a checked subset, marked by a
// directive. It can be called, tested and debugged like any other. For a kernel
// named F, "accel gen" writes a variable FKernel to launch.
//
// An elementwise kernel describes one element. Its results are written to the
// launch's first arguments; a value parameter is an element that it reads, a
// pointer one that it updates, and a slice a whole array. Parameters named by
// uniform= are the same for every element.
//
//	//accel:elementwise uniform=a
//	func Axpy[T kernel.Float](x, y, a T) T { return a*x + y }
//
// A group kernel describes one work-group. Each loop over g.Size is a phase, run
// by all of the group's items with a barrier after it. Arrays declared outside
// the phases and written inside them are shared by the group.
//
//	//accel:group size=64
//	func Reverse(g kernel.Group, x []float32) {
//		var tile [64]float32
//		for item := range g.Size {
//			tile[item] = x[g.Index*64+item]
//		}
//		for item := range g.Size {
//			x[g.Index*64+item] = tile[63-item]
//		}
//	}
//
// docs/kernels.md gives the subset and its arithmetic.
package kernel
