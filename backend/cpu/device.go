package cpu

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"sync/atomic"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/hostexec"
	"github.com/accel/accel/internal/hostmem"
	"github.com/accel/accel/internal/hostqueue"
	"github.com/accel/accel/internal/simd"
	"github.com/accel/accel/internal/workers"
	"github.com/accel/accel/kernel"
)

type device struct {
	loops *simd.Set
	total int
	held  atomic.Int64 // bytes, pinned ones included
}

func openDevice(loops *simd.Set) (*device, error) {
	_, total, err := hostmem.Info()
	if err != nil {
		return nil, fmt.Errorf("reading the size of memory: %w", err)
	}
	return &device{loops: loops, total: total}, nil
}

func (d *device) Properties() driver.Properties {
	info, _ := os.ReadFile("/proc/cpuinfo") // only Linux has it, and only names come from it
	field := func(key, otherwise string) string {
		for line := range strings.Lines(string(info)) {
			if name, value, _ := strings.Cut(line, ":"); strings.TrimSpace(name) == key {
				return strings.TrimSpace(value)
			}
		}
		return otherwise
	}
	return driver.Properties{
		Name:            field("model name", runtime.GOARCH+" CPU"),
		Vendor:          field("vendor_id", "unknown"),
		Capability:      driver.Capability{Major: d.loops.Level},
		TotalMemory:     d.total,
		ComputeUnits:    runtime.NumCPU(),
		DTypes:          dtype.All(),
		LowestPriority:  workers.LowestPriority,
		HighestPriority: workers.HighestPriority,
		Extra:           map[string]string{"instruction_set": d.loops.Name, "architecture": runtime.GOARCH},
	}
}

// MemoryInfo counts what has been allocated as used, although the system does so
// only once it is touched.
func (d *device) MemoryInfo() (free, total int, err error) {
	available, _, err := hostmem.Info()
	return min(available, d.total-int(d.held.Load())), d.total, err
}

func (d *device) Alloc(size int) (driver.Memory, error) { return d.AllocPinned(size) }

// AllocPinned locks no pages: this device reaches all of the host's memory.
func (d *device) AllocPinned(size int) (driver.PinnedMemory, error) {
	// The system would promise more than it has, and kill the process later.
	if d.held.Add(int64(size)) > int64(d.total) {
		d.held.Add(-int64(size))
		return nil, driver.ErrOutOfMemory
	}
	region, err := hostmem.Map(size)
	if err != nil {
		d.held.Add(-int64(size))
		return nil, fmt.Errorf("%w: %w", driver.ErrOutOfMemory, err)
	}
	return region, nil
}

func (d *device) Free(memory driver.Memory) error {
	d.held.Add(-int64(len(bytesOf(memory))))
	return memory.(*hostmem.Region).Release()
}

func bytesOf(memory driver.Memory) []byte { return memory.(*hostmem.Region).Bytes() }

func (d *device) NewQueue(priority int) (driver.Queue, error) {
	return hostqueue.New(priority, bytesOf), nil
}

func (d *device) NewEvent(timing bool) (driver.Event, error) { return hostqueue.NewEvent(timing), nil }

func (d *device) Load(k *kernel.Kernel, compileBackend string) (driver.Program, error) {
	loop := k.Run
	if d.compiles(k, compileBackend) {
		var err error
		if loop, err = hostexec.CC.Load(k); err != nil {
			return nil, err
		}
	}
	program := hostexec.Portable(k, loop)
	program.Runner, _ = tune(d.loops, k, program.Runner)
	return program, nil
}

// compiles reports whether k needs the C compiler. One with a tuned path does not.
func (d *device) compiles(k *kernel.Kernel, compileBackend string) bool {
	if k.Native() != nil {
		return true
	}
	_, tuned := tune(d.loops, k, hostexec.Portable(k, k.Run).Runner)
	return compileBackend == "cc" && !tuned
}

func (d *device) IsBuilt(k *kernel.Kernel, compileBackend string) bool {
	return !d.compiles(k, compileBackend) || hostexec.CC.IsBuilt(k)
}
