// Package ops turns operations into launches of kernels.
//
// Each operation that is not plainly elementwise has a descriptor: a struct that says what to compute, and nothing
// of how. Package tensor checks a call, brings its operands to the layouts that the descriptor takes, and fills one
// in. The [Planner] method of the same name then picks kernels and their geometry.
//
// Every plan keeps three rules.
//   - It depends only on the descriptor and the device's limits, so results are the same bits on every run.
//   - Only its last launch writes a result. So an operation that is refused has changed nothing, and a result that
//     overlaps an operand is either harmless or refused with [accel.ErrOverlap].
//   - On a device that tells no limits, an operation of the first release keeps that release's kernels, since the
//     backend may have tuned code for them.
package ops

import (
	"github.com/accel/accel"
	"github.com/accel/accel/driver"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/core/hooks"
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/kernel"
)

// Planner queues operations on a stream. No method waits for the device, or keeps its descriptor.
type Planner struct {
	Stream *accel.Stream

	// Limits are those to plan for. A test may give any device's, to run its plans on another.
	Limits accel.Limits
}

// PlannerFor returns the planner for a stream's own device.
func PlannerFor(s *accel.Stream) Planner { return Planner{s, s.Device().Limits()} }

// class is a kind of device, as far as plans tell them apart.
type class uint8

const (
	// hostClass gives each group to one thread. It wants few groups with long loops, and the cpu backend has tuned
	// paths for the kernels that it gets. A device that tells no limits is planned for in the same way.
	hostClass class = iota

	// gpuClass runs the items of a group at once. It needs tens of thousands of items to be busy, and neighbouring
	// items should read neighbouring elements.
	gpuClass
)

// busyItems returns about how many items keep a GPU busy: 128K where a group may have 1,024, as on the large cards. Plans do
// not follow a card's own count of compute units, which would make the cards of one backend round differently.
func (p Planner) busyItems() int { return 128 * min(p.Limits.GroupSize, 1024) }

func (p Planner) class() class {
	if p.Limits.GroupSize == 0 || p.Limits.SerialGroups {
		return hostClass
	}
	return gpuClass
}

// hasSharedMemory reports whether a group may have so many bytes of shared arrays.
func (p Planner) hasSharedMemory(bytes int) bool {
	return p.Limits.SharedMemory == 0 || bytes <= p.Limits.SharedMemory
}

// usesLibrary reports whether the backend hands k to a vendor's library, which then makes its own plan.
func (p Planner) usesLibrary(k *kernel.Kernel) bool {
	user, ok := hooks.DriverOf(p.Stream.Device()).(driver.LibraryUser)
	return ok && user.UsesLibrary(k)
}

// launch queues a group kernel.
func (p Planner) launch(k *kernel.Kernel, groups int, args []accel.Arg) error {
	return p.Stream.Launch(k, []int{groups}, args...)
}

// temporary returns count elements for the caller to free, which it may do as soon as it has queued their last use.
func (p Planner) temporary(element dtype.DType, count int) (Array, error) {
	buffer, err := p.Stream.Alloc(count * element.Size())
	return Array{Buffer: buffer, DType: element, Shape: []int{count}, Strides: unitStride}, err
}

// copy queues one between two arrays of one type and shape, with any strides.
func (p Planner) copy(to, from Array) error {
	return p.Stream.Launch(kernels.Conversion(to.DType, from.DType), to.Shape, to.arg(), from.arg())
}

// value makes the argument for a uniform integer.
func value(n int) accel.Arg { return accel.Value(n) }

func ceilDiv(a, b int) int { return (a + b - 1) / b }
