// Package hostkernels holds forms of built-in kernels that suit a CPU, each for calls of one kind of shape. A kernel
// here has the parameters of the one that it stands in for, and its own count of groups.
//
// A group is one item, whose plain loops the compiler vectorises.
package hostkernels

//go:generate go run ../../compiler/kernelgen
