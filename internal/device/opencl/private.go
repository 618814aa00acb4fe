package opencl

import (
	"errors"
	"fmt"

	"github.com/accel/accel/internal/base/bytesize"
	"github.com/accel/accel/internal/compiler/grid"
	"github.com/accel/accel/internal/compiler/lower"
	"github.com/accel/accel/internal/compiler/ssa"
	"github.com/accel/accel/kernel"
)

// A driver for a CPU keeps the arrays of all a group's items on one thread's stack. PoCL does not check that they
// fit, and its threads usually have 8 MiB.
const (
	comfortableStack = 256 << 10
	poclStack        = 7 << 20
)

// itemsFor returns the items in each group of a generated kernel, or why its groups cannot run.
func (d *device) itemsFor(k *kernel.Kernel) (int, error) {
	if d.number(deviceType)&typeCPU == 0 {
		return d.items, nil
	}
	private, err := privateBytes(k)
	if err != nil {
		return 0, err
	}
	items := k.GroupSize()
	if items == 0 {
		items = d.items
		for items > 1 && items*private > comfortableStack {
			items /= 2
		}
	}
	if items*private > poclStack && d.isPoCLs() {
		return 0, fmt.Errorf("%w: the items of a group of %s have %s of arrays, and PoCL has room for %s; use smaller groups or arrays",
			errors.ErrUnsupported, k, bytesize.Format(items*private), bytesize.Format(poclStack))
	}
	return items, nil
}

// privateBytes returns the size of the arrays that each item has to itself.
func privateBytes(k *kernel.Kernel) (bytes int, err error) {
	fn, err := lower.Target{CallsMaths: true, Grid: true}.Lower(k, &lower.Layout{})
	if err != nil {
		return 0, err
	}
	for _, array := range grid.Prepare(fn, k.GroupSize()).Body.Arrays() {
		if array.Space == ssa.Private {
			bytes += array.Len * array.Storage.Size()
		}
	}
	return bytes, nil
}
