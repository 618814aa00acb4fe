package kernels

import (
	"slices"

	"github.com/accel/accel/kernel"
)

// IsBuiltIn reports whether k is one of this package's kernels, and not a user's of the same name.
func IsBuiltIn(k *kernel.Kernel) bool {
	return slices.ContainsFunc(AllKernels, func(family kernel.Family) bool { return slices.Contains(family, k) })
}

func zeroOrOne(b bool) int {
	if b {
		return 1
	}
	return 0
}
