// Package opencl drives devices through the OpenCL loader, for the opencl and xpu backends.
//
// Each device has a context of its own, so one that fails takes no other with it, and one backend
// can span several vendors' drivers.
package opencl

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/device/dl"
	"github.com/accel/accel/internal/device/launching"
	"github.com/accel/accel/internal/device/visible"
)

// Card is a device that has not been opened.
type Card struct {
	platform, id uintptr
	extensions   []string
	version      driver.Capability
}

// Cards returns the devices that can run kernels, GPUs first, or why there is none. It loads the drivers, and
// makes no context.
var Cards = sync.OnceValues(func() ([]*Card, error) {
	if err := load(); err != nil {
		return nil, err
	}
	defer dl.KeepSignals()()
	platforms, err := handles(func(room uintptr, ids *uintptr, count *uint32) error {
		return cl.getPlatformIDs.call(room, uintptr(unsafe.Pointer(ids)), uintptr(unsafe.Pointer(count)))
	})
	if len(platforms) == 0 {
		return nil, cmp.Or(err, errors.New("the OpenCL loader finds no driver"))
	}
	var cards []*Card
	var reasons []string
	for _, platform := range platforms {
		ids, err := handles(func(room uintptr, ids *uintptr, count *uint32) error {
			return cl.getDeviceIDs.call(platform, typeAll, room, uintptr(unsafe.Pointer(ids)), uintptr(unsafe.Pointer(count)))
		})
		if len(ids) == 0 {
			reasons = append(reasons, fmt.Sprintf("%s: %v", text(&cl.getPlatformInfo, platform, platformName), cmp.Or(err, errors.New("no device"))))
		}
		for _, id := range ids {
			c := &Card{platform: platform, id: id}
			if reason := c.inspect(); reason != "" {
				reasons = append(reasons, c.text(deviceName)+": "+reason)
			} else {
				cards = append(cards, c)
			}
		}
	}
	if len(cards) == 0 {
		return nil, fmt.Errorf("no OpenCL device can be used (%s)", strings.Join(reasons, "; "))
	}
	isOther := func(c *Card) bool { return !c.IsGPU() }
	return append(slices.DeleteFunc(slices.Clone(cards), isOther), slices.DeleteFunc(cards, (*Card).IsGPU)...), nil
})

// handles asks how many there are, and then for them. Finding none is not an error.
func handles(get func(room uintptr, ids *uintptr, count *uint32) error) ([]uintptr, error) {
	var count uint32
	if err := get(0, nil, &count); err != nil || count == 0 {
		if hasStatus(err, statusPlatformNotFound, statusDeviceNotFound) {
			return nil, nil
		}
		return nil, err
	}
	ids := make([]uintptr, count)
	if err := get(uintptr(count), &ids[0], nil); err != nil {
		return nil, err
	}
	return ids, nil
}

func hasStatus(err error, statuses ...int) bool {
	failure, ok := errors.AsType[*driver.Error](err)
	return ok && slices.Contains(statuses, failure.Code)
}

// inspect returns why the card cannot be used, or "".
func (c *Card) inspect() string {
	c.extensions = strings.Fields(c.text(deviceExtensions))
	_, _ = fmt.Sscanf(c.text(deviceVersion), "OpenCL %d.%d", &c.version.Major, &c.version.Minor) // or else 0.0
	switch {
	case c.version.Major < 2 && c.version != driver.Capability{Major: 1, Minor: 2}:
		return fmt.Sprintf("it has %q, and needs OpenCL 1.2", c.text(deviceVersion))
	case c.number(deviceAvailable) == 0:
		return "its driver says that it is not available"
	case c.number(deviceCompilerAvailable) == 0:
		return "its driver has no compiler"
	case c.number(deviceLittleEndian) == 0:
		return "it is big-endian"
	}
	return ""
}

func (c *Card) text(name uintptr) string { return text(&cl.getDeviceInfo, c.id, name) }

// number reads an unsigned integer of any width, or gives 0.
func (c *Card) number(name uintptr) int { return value[int](&cl.getDeviceInfo, c.id, name) }

func (c *Card) has(extension string) bool { return slices.Contains(c.extensions, extension) }

// IsGPU is false for a simulator that claims to be a CPU as well.
func (c *Card) IsGPU() bool { return c.number(deviceType)&(typeGPU|typeCPU) == typeGPU }

// IsCPU reports whether the card is the host's own processor.
func (c *Card) IsCPU() bool { return c.number(deviceType)&(typeGPU|typeCPU) == typeCPU }

// IsIntels reports whether Intel's own runtime drives the card, with unified shared memory.
func (c *Card) IsIntels() bool {
	return strings.HasPrefix(text(&cl.getPlatformInfo, c.platform, platformName), "Intel") && c.has(usmExtension)
}

func (c *Card) uuid() string {
	id := value[[16]byte](&cl.getDeviceInfo, c.id, deviceUUID)
	if !c.has("cl_khr_device_uuid") || !visible.IsUUID(id) {
		return ""
	}
	return launching.FormatUUID(id)
}

// pciAddress is "" if the driver does not tell.
func (c *Card) pciAddress() string {
	switch {
	case c.has("cl_khr_pci_bus_info"):
		at := value[[4]uint32](&cl.getDeviceInfo, c.id, devicePCIAddress)
		return fmt.Sprintf("%04x:%02x:%02x.%x", at[0], at[1], at[2], at[3])
	case c.has("cl_amd_device_attribute_query") && c.IsGPU():
		at := value[[24]byte](&cl.getDeviceInfo, c.id, deviceTopologyAMD)
		return fmt.Sprintf("0000:%02x:%02x.%x", at[21], at[22], at[23])
	}
	return ""
}

// Identity never prefers macOS's OpenCL, which Apple has given up.
func (c *Card) Identity() driver.Identity {
	// Both backends of this package see one handle.
	identity := driver.Identity{IDs: []string{fmt.Sprintf("opencl:%x", c.id)}, Preferred: c.IsGPU() && runtime.GOOS != "darwin"}
	if uuid := c.uuid(); uuid != "" && c.IsGPU() {
		identity.IDs = append(identity.IDs, "uuid:"+uuid)
	}
	if address := c.pciAddress(); address != "" {
		identity.IDs = append(identity.IDs, "pci:"+address)
	}
	return identity
}
