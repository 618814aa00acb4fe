package opencl

import (
	"fmt"
	"os/exec"
	"strings"
)

// Intel's GPU runtime keeps an allocation to 4 GiB or less, unless it has a flag and kernels are built with an option
// that makes their addresses 64 bits wide. The numbers are in that runtime's cl_ext_private.h.
const (
	memFlagsIntel       = 0x10001
	memUnrestrictedSize = 1 << 23
	wideAddresses       = "-cl-intel-greater-than-4GB-buffer-required"
)

// liftAllocationLimit lets one allocation take all of the memory of a GPU of Intel's. It comes before any build.
func (d *device) liftAllocationLimit() {
	if d.IsIntels() && d.IsGPU() && d.maxAllocation < d.total {
		d.restrictedSize = d.maxAllocation
		d.maxAllocation = d.total
		d.options = wideAddresses
		d.target += ", " + wideAddresses
	}
}

// sizeFlags returns the flags that an allocation of that size needs.
func (d *device) sizeFlags(size uintptr) uintptr {
	if d.restrictedSize > 0 && int(size) > d.restrictedSize {
		return memUnrestrictedSize
	}
	return 0
}

func (c *Card) isPoCLs() bool {
	return text(&cl.getPlatformInfo, c.platform, platformName) == "Portable Computing Language"
}

// checkLinker fails if a build would abort the process, as one of PoCL 3 does that finds no linker.
func (c *Card) checkLinker() error {
	if !c.isPoCLs() || !c.IsCPU() || !strings.HasPrefix(c.text(deviceDriverVersion), "3.") {
		return nil
	}
	if _, err := exec.LookPath("ld"); err != nil {
		return fmt.Errorf("PoCL needs a linker to build kernels (%w); install binutils", err)
	}
	return nil
}
