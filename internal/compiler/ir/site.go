package ir

import (
	"errors"
	"slices"

	"github.com/accel/accel/internal/base/fault"
	"github.com/accel/accel/kernel"
)

// Sites returns those of a function and of all that it calls, sorted. Compiled code numbers them from 1.
func (fn *Func) Sites() (sites []string) {
	fn.EachExpr(func(e *Expr) {
		if e.Site != "" {
			sites = append(sites, e.Site)
		}
	})
	slices.Sort(sites)
	return slices.Compact(sites)
}

// Locate gives its file and line to a fault that the compiled code of k has reported. It returns any other error as it is.
func Locate(k *kernel.Kernel, err error) error {
	failed, ok := errors.AsType[fault.Error](err)
	if !ok || failed.Code.Site() == 0 {
		return err
	}
	fn, _ := Of(k) // it has been compiled, so it is sound
	if sites := fn.Sites(); failed.Code.Site() <= len(sites) {
		failed.Site = sites[failed.Code.Site()-1]
	}
	return failed
}
