package tensor

import "github.com/accel/accel/internal/core/hooks"

func init() {
	hooks.OwnBuffer = func(view hooks.Tensor) {
		x := view.(*Tensor)
		x.owns, x.whole = true, true
	}
}
