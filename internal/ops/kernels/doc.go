// Package kernels holds the one portable source of every built-in kernel. Package ops chooses among them. A backend
// may run one with tuned code, which is tested against the kernel here.
//
// # Arguments
//
// Each kernel F has a generated struct FArgs that names its arguments, so that neither a planner nor a backend counts
// positions. A planner fills one in and launches its List. A backend gets one from FArgsOf, with pointers to its own
// kind of argument. Uniforms of type int and bool are plain values in both.
//
// # Names
//
// Plugins recognise a kernel by its name, and then trust its arguments. So once a kernel has been released, its
// parameters, their meaning and its geometry never change. Write another kernel, with another name.
package kernels

//go:generate go run ../../compiler/kernelgen
//go:generate go run ./argsgen
