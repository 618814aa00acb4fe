package ir

import (
	"strings"

	"github.com/accel/accel/internal/base/composed"
	"github.com/accel/accel/kernel"
)

var access = composed.Kernels.(composed.Access[kernel.Kernel, kernel.Param, kernel.Frame])

// Recipe is what a kernel that is composed at run time is made of.
type Recipe interface {
	// Func returns its function, which belongs to the caller.
	Func() *Func
}

// encodable is a recipe as a kernel holds it.
type encodable struct{ Recipe }

func (r encodable) Body() string { return Encode(&Kernel{Func: r.Func()}) }

// Compose returns a new kernel, which keeps its parameters and its recipe.
func Compose(name string, groupSize int, params []kernel.Param, loop func(*kernel.Frame), recipe Recipe) *kernel.Kernel {
	return access.New(name, groupSize, params, loop, encodable{recipe})
}

// RecipeOf returns nil for a kernel that [Compose] did not make.
func RecipeOf(k *kernel.Kernel) Recipe {
	held, _ := access.RecipeOf(k).(encodable)
	return held.Recipe
}

// Of returns the function of a generated or a composed kernel, which belongs to the caller.
func Of(k *kernel.Kernel) (*Func, error) {
	if recipe := RecipeOf(k); recipe != nil {
		return recipe.Func(), nil
	}
	body := k.Body()
	fn, err := Decode(body)
	if err == nil && k.GroupSize() > 0 && !strings.HasPrefix(body, version2+" ") {
		fn.markShared()
	}
	return fn, err
}
