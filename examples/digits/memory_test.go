package main

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/backend/cpu"
	"github.com/accel/accel/comm"
	"github.com/accel/accel/dtype"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/snapshot"
)

func TestTrainingMakesNoDriverCallAfterTheFirstEpoch(t *testing.T) {
	training, held, err := loadDigits("", "")
	OK(t, err)
	for _, conf := range []string{"policy:paged", "policy:pytorch", "policy:pytorch,expandable_segments:True"} {
		dev := Must(accel.NewAccelerator(cpu.New("")).Device(0))
		OK(t, dev.ConfigureAllocator(conf))
		var calls []int64
		Must(train(t.Context(), Must(comm.Join(t.Context(), comm.Options{Device: dev})), training, held, options{epochs: 3, precision: dtype.F32}, func(int, float64) {
			device, pinned := dev.MemoryStats(), dev.PinnedMemoryStats()
			calls = append(calls, device.DeviceAllocs+device.DeviceFrees+pinned.DeviceAllocs+pinned.DeviceFrees)
		}, func() {}))
		if calls[0] == 0 || calls[2] != calls[0] {
			t.Errorf("%s: after each epoch the driver had been called %v times", conf, calls)
		}
	}
}

func TestSnapshot(t *testing.T) {
	file := filepath.Join(t.TempDir(), "memory.pickle")
	dev := Must(accel.OpenDevice("cpu"))
	defer func() {
		OK(t, dev.RecordMemoryHistory(accel.HistoryOptions{}))
		OK(t, dev.SetMemoryFraction(1))
	}()

	trained(t, "--epochs=1", "--device=cpu", "--snapshot", file)
	d := Must(snapshot.ReadFile(file)).Devices[0]
	isTheNetworks := func(b snapshot.Block) bool {
		return b.State == snapshot.Allocated && b.Requested == 4*256*256 && strings.HasSuffix(b.Stack.Frames[0].File, "digits/network.go")
	}
	if len(d.Events) < 1000 || !slices.ContainsFunc(d.Segments, func(s snapshot.Segment) bool { return slices.ContainsFunc(s.Blocks, isTheNetworks) }) {
		t.Errorf("the snapshot has %d events, or lacks the weights", len(d.Events))
	}

	OK(t, dev.EmptyCache(t.Context()))
	OK(t, dev.SetMemoryFraction(0))
	Fails(t, ErrorOf(execute(t, "--device=cpu", "--snapshot", file)), accel.ErrOutOfMemory)
	if events := Must(snapshot.ReadFile(file)).Devices[0].Events; len(events) != 1 || events[0].Action != snapshot.OutOfMemory {
		t.Errorf("running out left the events %+v", events)
	}
}
