// Package cpu is the backend that every accel program has: the machine's own
// cores as one device, with asynchronous streams and vectorised kernels.
//
// It uses AVX-512, AVX2 or NEON where the CPU has them and plain Go elsewhere. Setting
// ACCEL_CPU to avx2 or generic forces a lower path.
package cpu

import (
	"io/fs"
	"os"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/base/setting"
	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/internal/host/jit"
	"github.com/accel/accel/internal/host/simd"
	"github.com/accel/accel/kernel"
)

func init() { driver.Register(New("")) }

// New returns a backend of its own for accel.NewAccelerator, held to one
// instruction set, "avx512", "avx2", "neon" or "generic", as ACCEL_CPU would hold it.
func New(instructionSet string) driver.Backend { return backend{instructionSet, os.DirFS("/")} }

// InstructionSets returns those that this CPU can run, fastest first.
func InstructionSets() []string { return simd.Names() }

type backend struct {
	instructionSet string
	root           fs.FS // where a container's limits are found
}

// The compile backends.
const (
	machineCode = "jit"
	goLoops     = "go"
	hostC       = "cc"
)

func (b backend) Info() driver.Info {
	info := driver.Info{Name: "cpu", CompileBackends: []string{goLoops}, Traits: driver.Traits{HostTimers: true}}
	if set, err := simd.Choose(b.instructionSet); err == nil && jit.Unavailable(set) == nil {
		info.CompileBackends = []string{machineCode, goLoops}
	}
	if exec.CC != nil {
		info.CompileBackends, info.Dialect = append(info.CompileBackends, hostC), kernel.HostC
	}
	return info
}

func (backend) Count() (int, error) { return 1, nil }

func (b backend) Init() error {
	if _, err := setting.Bool(setting.PrintKernels); err != nil {
		return err
	}
	if err := applyThreadsSetting(); err != nil {
		return err
	}
	_, err := simd.Choose(b.instructionSet)
	return err
}

func (b backend) Open(int) (driver.Device, error) {
	loops, err := simd.Choose(b.instructionSet)
	if err != nil {
		return nil, err
	}
	return openDevice(loops, b.root)
}
