package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/accel/accel"
	"github.com/accel/accel/backend/sim"
	. "github.com/accel/accel/internal/testenv"
)

// makeSnapshots saves a device as before.pickle, and as after.pickle once fragmentation has failed a request.
func makeSnapshots(ts *testscript.TestScript, _ bool, _ []string) {
	const mib = 1 << 20
	dev := Must(accel.NewAccelerator(sim.New(sim.Config{Capacity: 200 * mib})).Device(0))
	ts.Check(errors.Join(dev.ConfigureAllocator("policy:pytorch"), dev.RecordMemoryHistory(accel.HistoryOptions{Mode: accel.HistoryFull})))
	s := dev.DefaultStream()
	Must(s.Alloc(180 * mib)).Free()
	ts.Check(Must(dev.MemorySnapshot()).WriteFile(ts.MkAbs("before.pickle")))
	first, second := Must(s.Alloc(80*mib)), Must(s.Alloc(20*mib))
	defer second.Free()
	first.Free()
	if _, err := s.Alloc(100 * mib); !errors.Is(err, accel.ErrOutOfMemory) {
		ts.Fatalf("the request gave %v", err)
	}
	ts.Check(Must(dev.MemorySnapshot()).WriteFile(ts.MkAbs("after.pickle")))
}

func TestRealSnapshots(t *testing.T) {
	dir := Shared(t, "data/snapshots")
	figures := func(args ...string) []map[string]json.RawMessage {
		var out bytes.Buffer
		cmd := rootCommand()
		cmd.SetArgs(append(append([]string{"mem"}, args...), "--json"))
		cmd.SetOut(&out)
		OK(t, cmd.ExecuteContext(t.Context()))
		var parsed struct{ Devices []map[string]json.RawMessage }
		OK(t, json.Unmarshal(out.Bytes(), &parsed))
		return parsed.Devices
	}
	var expected map[string][]map[string]float64
	OK(t, json.Unmarshal(Must(os.ReadFile(filepath.Join(dir, "expected.json"))), &expected))
	for name, devices := range expected {
		summaries, replays := figures("summary", filepath.Join(dir, name)), figures("replay", "--policy=pytorch", filepath.Join(dir, name))
		if len(summaries) != len(devices) || len(replays) != len(devices) {
			t.Fatalf("%s has %d devices, want %d", name, len(summaries), len(devices))
		}
		for i, device := range devices {
			for key, want := range device {
				field, tolerance := summaries[i][key], 0.0
				if key == "pytorch_peak_reserved_bytes" {
					field, tolerance = replays[i]["peak_reserved_bytes"], 0.01
				}
				var got float64
				if OK(t, json.Unmarshal(field, &got)); math.Abs(got-want) > tolerance*want {
					t.Errorf("%s: %s is %.0f, want %.0f", name, key, got, want)
				}
			}
		}
	}
}
