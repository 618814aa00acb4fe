package accel_test

import (
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/backend/sim"
)

func TestSettingsAndWhereTheyCameFrom(t *testing.T) {
	equal(t, must(newMachine(sim.Config{}).Device(0)).AllocatorReport().String(), "paged policy, default settings")

	t.Setenv("ACCEL_ALLOC_CONF", " expandable_segments: true, max_split_size_mb:128, ")
	dev := must(newMachine(sim.Config{}).Device(0))
	equal(t, dev.AllocatorSettings(), accel.AllocatorSettings{ExpandableSegments: true, MaxSplitSize: 128 * mib})
	mentions(t, dev.AllocatorReport().String(), "(from ACCEL_ALLOC_CONF)", "max_split_size_mb applies only with policy:pytorch")

	ok(t, dev.SetAllocatorSettings(accel.AllocatorSettings{Policy: accel.PyTorchPolicy, MaxSplitSize: 64 * mib}))
	fails(t, dev.SetAllocatorSettings(accel.AllocatorSettings{MaxSplitSize: mib}), accel.ErrInvalid, "max_split_size_mb:1")
	fails(t, dev.ConfigureAllocator("policy:paged,nonsense:1"), accel.ErrInvalid, "nonsense")
	equal(t, dev.AllocatorReport().String(), "pytorch policy, policy:pytorch,max_split_size_mb:64 (from ACCEL_ALLOC_CONF and the program)")
	equal(t, dev.MemoryStats().MaxSplitSize, 64*mib)
}

func TestABadVariableIsNamed(t *testing.T) {
	t.Setenv("ACCEL_ALLOC_CONF", "max_split_size_mb=8000")
	fails(t, errorOf(newMachine(sim.Config{}).Device(0)), nil, "ACCEL_ALLOC_CONF", `"max_split_size_mb=8000"`, "max_split_size_mb:8000")

	t.Setenv("ACCEL_ALLOC_CONF", "policy:paged")
	fails(t, errorOf(newMachine(sim.Config{NoVirtualMemory: true}).Device(0)), nil, "ACCEL_ALLOC_CONF", "needs virtual memory")
}
