package accel

import (
	"cmp"
	"slices"
	"strings"

	"github.com/accel/accel/kernel"
)

// fuseBackend builds kernels in the default way, and merges the operations of graphs.
const fuseBackend = "fuse"

// CompileBackends returns the ways in which the accelerator can build kernels, the default first. The last is
// always "fuse": the default, with the operations of each graph that is captured merged where they can be.
func (a *Accelerator) CompileBackends() []string {
	if !a.IsBuilt() {
		return nil
	}
	return append(slices.Clone(a.backend.Info().CompileBackends), fuseBackend)
}

// CompileBackend returns the one of them that is in use, or "" if there is none.
func (a *Accelerator) CompileBackend() string {
	if !a.IsBuilt() {
		return ""
	}
	if chosen := a.compileBackend.Load(); chosen != nil {
		return *chosen
	}
	return cmp.Or(a.info.CompileBackends...)
}

// driverCompileBackend is CompileBackend as the driver knows it.
func (a *Accelerator) driverCompileBackend() string {
	if name := a.CompileBackend(); name != fuseBackend {
		return name
	}
	return cmp.Or(a.info.CompileBackends...)
}

// Dialect returns that of the native kernels that the accelerator takes, or "" if it takes none.
func (a *Accelerator) Dialect() kernel.Dialect {
	if !a.IsBuilt() {
		return ""
	}
	return a.backend.Info().Dialect
}

// SetCompileBackend chooses how the kernels of later launches are built. It initialises nothing.
func (a *Accelerator) SetCompileBackend(name string) error {
	if supported := a.CompileBackends(); !slices.Contains(supported, name) {
		return failure("Accelerator.SetCompileBackend", a.Name(),
			invalid("the compile backend %q is not supported; this program has %s", name, cmp.Or(strings.Join(supported, ", "), "none")))
	}
	a.compileBackend.Store(&name)
	return nil
}
