package accel

import (
	"fmt"
	"slices"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/core/hazard"
	"github.com/accel/accel/kernel"
)

// checkOverlaps looks within one call, whose accesses start at first.
func (lb *launchBuilder) checkOverlaps(first int, args []driver.Arg) error {
	params := lb.kernel.Params()
	for i := first; i < len(lb.accesses); i++ {
		for j := first; j < i; j++ {
			a, b := &lb.accesses[j], &lb.accesses[i]
			if !a.Conflicts(b) {
				continue
			}
			x, y := lb.sources[j].param, lb.sources[i].param
			inPlace := params[x].Role == kernel.Element && params[y].Role == kernel.Element && params[x].Write != params[y].Write &&
				a.Range == b.Range && args[x].DType.Size() == args[y].DType.Size() && slices.Equal(args[x].Strides, args[y].Strides)
			if !inPlace {
				return fmt.Errorf("%w: arguments %s and %s", ErrOverlap, params[x].Name, params[y].Name)
			}
		}
	}
	return nil
}

// checkIndependent looks between calls.
func (lb *launchBuilder) checkIndependent() error {
	callOf := func(access int) int { return lb.sources[access].call }
	i, j, found := hazard.FindConflict(lb.accesses, callOf, lb.newInts(len(lb.accesses)))
	if !found {
		return nil
	}
	x, y, params := lb.sources[i], lb.sources[j], lb.kernel.Params()
	return fmt.Errorf("%w: the spans of argument %s of call %d and %s of call %d", ErrOverlap,
		params[x.param].Name, x.call, params[y.param].Name, y.call)
}
