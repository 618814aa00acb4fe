package accel

import (
	"cmp"
	"fmt"
	"slices"
	"unsafe"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/core/hazard"
	"github.com/accel/accel/kernel"
)

func conflict(a, b *hazard.Access) bool {
	return a.Memory == b.Memory && (a.Mode|b.Mode)&hazard.Write != 0 && a.Begin < b.End && b.Begin < a.End
}

// checkOverlaps looks within one call, whose accesses start at first.
func (lb *launchBuilder) checkOverlaps(first int, args []driver.Arg) error {
	params := lb.kernel.Params()
	for i := first; i < len(lb.accesses); i++ {
		for j := first; j < i; j++ {
			a, b := &lb.accesses[j], &lb.accesses[i]
			if !conflict(a, b) {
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
	order := lb.newInts(len(lb.accesses))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(i, j int) int {
		a, b := &lb.accesses[i], &lb.accesses[j]
		return cmp.Or(cmp.Compare(uintptr(unsafe.Pointer(a.Memory)), uintptr(unsafe.Pointer(b.Memory))), cmp.Compare(a.Begin, b.Begin))
	})
	for at, i := range order {
		a := &lb.accesses[i]
		for _, j := range order[at+1:] {
			b := &lb.accesses[j]
			if b.Memory != a.Memory || b.Begin >= a.End {
				break
			}
			if x, y := lb.sources[i], lb.sources[j]; x.call != y.call && conflict(a, b) {
				params := lb.kernel.Params()
				return fmt.Errorf("%w: the spans of argument %s of call %d and %s of call %d", ErrOverlap,
					params[x.param].Name, x.call, params[y.param].Name, y.call)
			}
		}
	}
	return nil
}
