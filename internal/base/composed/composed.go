// Package composed lets the compiler make kernels at run time, which package kernel offers no one else.
package composed

// Recipe is what such a kernel is made of.
type Recipe interface {
	// Body returns its code as a generated file would store it.
	Body() string
}

// Access is the way into package kernel. Its type parameters are the types of that package, which imports this one.
type Access[Kernel, Param, Frame any] struct {
	New      func(name string, groupSize int, params []Param, loop func(*Frame), recipe Recipe) *Kernel
	RecipeOf func(*Kernel) Recipe // nil for any other kernel
}

// Kernels is an [Access], which package kernel sets as it is initialised.
var Kernels any
