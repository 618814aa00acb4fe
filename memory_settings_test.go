package accel_test

import (
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/backend/sim"
	. "github.com/accel/accel/internal/testing/testenv"
)

func TestSettingsAndWhereTheyCameFrom(t *testing.T) {
	Equal(t, Must(newMachine(sim.Config{}).Device(0)).AllocatorReport().String(), "paged policy, default settings")

	t.Setenv("ACCEL_ALLOC_CONF", " expandable_segments: true, max_split_size_mb:128, ")
	dev := Must(newMachine(sim.Config{}).Device(0))
	Equal(t, dev.AllocatorSettings(), accel.AllocatorSettings{ExpandableSegments: true, MaxSplitSize: 128 * mib})
	Contains(t, dev.AllocatorReport().String(), "(from ACCEL_ALLOC_CONF)", "max_split_size_mb applies only with policy:pytorch")

	OK(t, dev.SetAllocatorSettings(accel.AllocatorSettings{Policy: accel.PyTorchPolicy, MaxSplitSize: 64 * mib}))
	Fails(t, dev.SetAllocatorSettings(accel.AllocatorSettings{MaxSplitSize: mib}), accel.ErrInvalid, "max_split_size_mb:1")
	Fails(t, dev.ConfigureAllocator("policy:paged,nonsense:1"), accel.ErrInvalid, "nonsense")
	Equal(t, dev.AllocatorReport().String(), "pytorch policy, policy:pytorch,max_split_size_mb:64 (from ACCEL_ALLOC_CONF and the program)")
	Equal(t, dev.MemoryStats().MaxSplitSize, 64*mib)
}

func TestABadVariableIsNamed(t *testing.T) {
	t.Setenv("ACCEL_ALLOC_CONF", "max_split_size_mb=8000")
	Fails(t, ErrorOf(newMachine(sim.Config{}).Device(0)), nil, "ACCEL_ALLOC_CONF", `"max_split_size_mb=8000"`, "max_split_size_mb:8000")

	t.Setenv("ACCEL_ALLOC_CONF", "policy:paged")
	Fails(t, ErrorOf(newMachine(sim.Config{NoVirtualMemory: true}).Device(0)), nil, "ACCEL_ALLOC_CONF", "needs virtual memory")
}
