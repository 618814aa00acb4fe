package kernel

import "github.com/accel/accel/internal/base/composed"

func init() {
	composed.Kernels = composed.Access[Kernel, Param, Frame]{
		New: func(name string, groupSize int, params []Param, loop func(*Frame), recipe composed.Recipe) *Kernel {
			return &Kernel{id: newID(), name: name, groupSize: groupSize, params: params, loop: loop, recipe: recipe}
		},
		RecipeOf: func(k *Kernel) composed.Recipe { return k.recipe },
	}
}
