// Package kernels holds the one portable source of every built-in operation. A
// backend may override a kernel with tuned code, which must take the same
// arguments and is tested against the kernel here.
package kernels

//go:generate go run ../../compiler/kernelgen
