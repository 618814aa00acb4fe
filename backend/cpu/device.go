package cpu

import (
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"strings"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/internal/host/jit"
	"github.com/accel/accel/internal/host/mem"
	"github.com/accel/accel/internal/host/queue"
	"github.com/accel/accel/internal/host/simd"
	"github.com/accel/accel/internal/host/workers"
)

type device struct {
	memory
	loops *simd.Set
}

func openDevice(loops *simd.Set, root fs.FS) (*device, error) {
	budget, err := mem.NewBudget(root)
	if err != nil {
		return nil, fmt.Errorf("reading the size of memory: %w", err)
	}
	return &device{memory: memory{budget}, loops: loops}, nil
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
	extra := map[string]string{"instruction_set": d.loops.Name, "architecture": runtime.GOARCH}
	if err := jit.Unavailable(d.loops); err != nil {
		extra["machine_code"] = "none: " + err.Error()
	} else {
		extra["machine_code"] = jit.InstructionSet(d.loops).String()
	}
	return driver.Properties{
		Name:            field("model name", runtime.GOARCH+" CPU"),
		Vendor:          field("vendor_id", "unknown"),
		Capability:      driver.Capability{Major: d.loops.Level},
		TotalMemory:     d.budget.Total(),
		ComputeUnits:    runtime.NumCPU(),
		DTypes:          dtype.All(),
		LowestPriority:  workers.LowestPriority,
		HighestPriority: workers.HighestPriority,
		Extra:           extra,
	}
}

// Limits implements driver.LimitReporter.
func (*device) Limits() driver.Limits { return exec.Limits }

// SharesHostMemory implements driver.HostSharer.
func (*device) SharesHostMemory() bool { return true }

func (d *device) NewQueue(priority int) (driver.Queue, error) {
	q := queue.New(priority, bytesOf)
	q.EnableInline()
	return q, nil
}

func (*device) BuildGraph(nodes []driver.Node) (driver.Graph, error) {
	return queue.BuildGraph(nodes, bytesOf)
}

func (d *device) NewEvent(timing bool) (driver.Event, error) { return queue.NewEvent(timing), nil }
