package tensor

import (
	"github.com/accel/accel"
	"github.com/accel/accel/internal/core/hooks"
)

func init() {
	hooks.PlanFor = func(t hooks.Scope, limits accel.Limits) { t.(*Scope).limits = &limits }
	hooks.OwnBuffer = func(view hooks.Tensor) {
		x := view.(*Tensor)
		x.owns, x.whole = true, true
	}
}
