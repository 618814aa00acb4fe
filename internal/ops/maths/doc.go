// Package maths holds the elementary functions, written once in the kernel language, for every compiler to use where a
// kernel calls [kernel.Exp] and the like. Each is an elementwise kernel that is named for its function and its width, so
// [Log232] is Log2 in float32.
//
// # Results
//
// Special cases are those of package math. Every step is correctly rounded, so the results are the same bits on every
// device that keeps subnormals and rounds quotients and square roots correctly, NaNs aside. Each function that is not exact
// states a bound in ulps, subnormal results included. The bounds are measured, not proved: the tests hold them on samples of
// every magnitude and of the hard places.
//
// # Style
//
// The code is meant for vector lanes. The usual path is straight, and rare arguments are put right behind an if, which
// costs one test while no lane enters it. Nothing reads memory or can fault, and the float32 functions use only 32-bit
// types. A name that ends in Low is the rounding error of its namesake: the two add up to a more precise number.
//
// The bounds are those of the kernels. Called as plain Go, a function may have its products fused by the compiler.
//
// The polynomials and the long constants come from coefficients.py.
package maths

//go:generate go run ../../compiler/kernelgen
