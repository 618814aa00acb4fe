// Package cpu is the backend that every accel program has: the machine's own
// cores as one device, with asynchronous streams and vectorised kernels.
//
// It uses AVX-512 or AVX2 where the CPU has them and plain Go elsewhere. Setting
// ACCEL_CPU to avx2 or generic forces a lower path.
package cpu

import (
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/internal/host/simd"
	"github.com/accel/accel/kernel"
)

func init() { driver.Register(New("")) }

// New returns a backend of its own for accel.NewAccelerator, held to one
// instruction set, "avx512", "avx2" or "generic", as ACCEL_CPU would hold it.
func New(instructionSet string) driver.Backend { return backend{instructionSet, os.DirFS("/")} }

// InstructionSets returns those that this CPU can run, fastest first.
func InstructionSets() []string {
	var names []string
	for _, set := range simd.Supported() {
		names = append(names, set.Name)
	}
	return names
}

type backend struct {
	instructionSet string
	root           fs.FS // where a container's limits are found
}

func (backend) Info() driver.Info {
	info := driver.Info{Name: "cpu", CompileBackends: []string{"go"}, Traits: driver.Traits{HostTimers: true}}
	if exec.CC != nil {
		info.CompileBackends, info.Dialect = append(info.CompileBackends, "cc"), kernel.HostC
	}
	return info
}

func (backend) Count() (int, error) { return 1, nil }

func (b backend) Init() error {
	_, err := b.loops()
	return err
}

func (b backend) Open(int) (driver.Device, error) {
	loops, err := b.loops()
	if err != nil {
		return nil, err
	}
	return openDevice(loops, b.root)
}

func (b backend) loops() (*simd.Set, error) {
	name, source := b.instructionSet, "instruction set "
	if name == "" {
		name, source = os.Getenv("ACCEL_CPU"), "ACCEL_CPU="
	}
	known, i := InstructionSets(), 0
	if wanted := strings.ToLower(strings.TrimSpace(name)); wanted != "" {
		i = slices.Index(known, wanted)
	}
	if i < 0 {
		return nil, fmt.Errorf("%s%q is not one that this CPU can run; use %s", source, name, strings.Join(known, ", "))
	}
	return simd.Supported()[i], nil
}
