package accel

import (
	"slices"
	"strconv"
	"strings"
)

// Current stands for an accelerator's current device wherever an index is taken. It is the process's,
// and ignores [WithDevice]; [Accelerator.CurrentDevice] does not.
const Current = -1

// DeviceName is a parsed name, such as "xpu:1" or "cpu".
type DeviceName struct {
	Backend string
	Index   int // [Current] if the name has none
}

// foreignTypes are the device types of PyTorch that accel has no backend for.
// They parse, so that a ported configuration is told what is missing.
var foreignTypes = []string{
	"fpga", "hpu", "ideep", "ipu", "lazy", "maia", "meta", "mkldnn", "mps", "opengl", "privateuseone", "ve", "vulkan", "xla",
}

// ParseDeviceName accepts "backend" or "backend:index" as torch.device does: in
// lower case, with no spaces, signs or leading zeros. The backend need not be built
// in, but must be registered or a device type that PyTorch knows.
func ParseDeviceName(name string) (DeviceName, error) {
	parsed, err := parseDeviceName(name)
	return parsed, failure("ParseDeviceName", "", err)
}

func parseDeviceName(name string) (DeviceName, error) {
	backend, digits, hasIndex := strings.Cut(name, ":")
	if findAccelerator(backend) == nil && !slices.Contains(foreignTypes, backend) {
		return DeviceName{}, invalid("the device name %q must be a backend, then perhaps an index, as in \"cpu:0\"; %s", name, listBuilt())
	}
	if !hasIndex {
		return DeviceName{backend, Current}, nil
	}
	index, err := strconv.ParseUint(digits, 10, 31)
	if err != nil || strconv.Itoa(int(index)) != digits {
		return DeviceName{}, invalid("the index in the device name %q must be a number below 2^31, in plain digits with no leading zero", name)
	}
	return DeviceName{backend, int(index)}, nil
}

// String returns the name that parses to n.
func (n DeviceName) String() string {
	if n.Index == Current {
		return n.Backend
	}
	return n.Backend + ":" + strconv.Itoa(n.Index)
}
