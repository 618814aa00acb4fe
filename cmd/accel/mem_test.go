package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/accel/accel"
	"github.com/accel/accel/backend/sim"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/snapshot"
)

// makeSnapshots saves a device as before.pickle, as after.pickle once fragmentation has failed a request,
// and as capped.pickle once a cap has failed another.
func makeSnapshots(ts *testscript.TestScript, _ bool, _ []string) {
	const mib = 1 << 20
	dev := Must(accel.NewAccelerator(sim.New(sim.Config{Capacity: 200 * mib})).Device(0))
	ts.Check(errors.Join(dev.ConfigureAllocator("policy:pytorch"), dev.RecordMemoryHistory(accel.HistoryOptions{Mode: accel.HistoryFull})))
	s := dev.DefaultStream()
	Must(s.Alloc(180 * mib)).Free()
	ts.Check(Must(dev.MemorySnapshot()).WriteFile(ts.MkAbs("before.pickle")))
	first, second := Must(s.Alloc(80*mib)), Must(s.Alloc(20*mib))
	first.Free()
	if _, err := s.Alloc(100 * mib); !errors.Is(err, accel.ErrOutOfMemory) {
		ts.Fatalf("the request gave %v", err)
	}
	ts.Check(Must(dev.MemorySnapshot()).WriteFile(ts.MkAbs("after.pickle")))

	second.Free()
	ts.Check(errors.Join(dev.EmptyCache(context.Background()), dev.SetMemoryFraction(0.9)))
	if _, err := s.Alloc(190 * mib); !errors.Is(err, accel.ErrOutOfMemory) {
		ts.Fatalf("the request beyond the cap gave %v", err)
	}
	ts.Check(Must(dev.MemorySnapshot()).WriteFile(ts.MkAbs("capped.pickle")))
}

// figures returns what a command of "accel mem" says of each device.
func figures(t *testing.T, args ...string) []map[string]json.RawMessage {
	var out bytes.Buffer
	cmd := rootCommand()
	cmd.SetArgs(append(append([]string{"mem"}, args...), "--json"))
	cmd.SetOut(&out)
	OK(t, cmd.ExecuteContext(t.Context()))
	var parsed struct{ Devices []map[string]json.RawMessage }
	OK(t, json.Unmarshal(out.Bytes(), &parsed))
	return parsed.Devices
}

func TestRealSnapshots(t *testing.T) {
	dir := Shared(t, "data/snapshots")
	var expected map[string][]map[string]float64
	OK(t, json.Unmarshal(Must(os.ReadFile(filepath.Join(dir, "expected.json"))), &expected))
	for name, devices := range expected {
		summaries, replays := figures(t, "summary", filepath.Join(dir, name)), figures(t, "replay", "--policy=pytorch", filepath.Join(dir, name))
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
				OK(t, json.Unmarshal(field, &got))
				if math.Abs(got-want) > tolerance*want {
					t.Errorf("%s: %s is %.0f, want %.0f", name, key, got, want)
				}
			}
		}
	}
}

// The history starts part of the way through a run that uses one block again and again.
func TestALongHistoryAddsUp(t *testing.T) {
	const gib, events = 1 << 30, 600_003
	d := snapshot.Device{Segments: []snapshot.Segment{{Address: gib, Size: 80 * gib, Blocks: []snapshot.Block{
		{Address: gib, Size: 40 * gib, Requested: 40 * gib, State: snapshot.Allocated}, {Address: 41 * gib, Size: 40 * gib},
	}}}}
	for i := range events {
		action := [...]snapshot.Action{snapshot.FreeRequested, snapshot.FreeCompleted, snapshot.Alloc}[i%3]
		d.Events = append(d.Events, snapshot.Event{Action: action, Address: gib, Size: 40 * gib})
	}
	d.Events[0], d.Events[1] = snapshot.Event{Action: snapshot.FreeRequested, Address: 41 * gib, Size: 30 * gib}, snapshot.Event{Action: snapshot.FreeCompleted, Address: 41 * gib, Size: 30 * gib}
	file := filepath.Join(t.TempDir(), "long.pickle")
	OK(t, (&snapshot.Snapshot{Devices: []snapshot.Device{d}}).WriteFile(file))

	summary := figures(t, "summary", file)[0]
	for key, want := range map[string]int64{"events": events, "peak_requested_bytes": 40 * gib, "peak_reserved_bytes": 80 * gib, "allocated_bytes": 40 * gib, "free_bytes": 40 * gib} {
		if got := string(summary[key]); got != fmt.Sprint(want) {
			t.Errorf("%s is %s, want %d", key, got, want)
		}
	}
	figures(t, "view", file, "--events", "599000:600000", "-o", file+".html")
	_, data, _ := bytes.Cut(Must(os.ReadFile(file+".html")), []byte(`<script id="data"`))
	if size := bytes.Index(data, []byte("</script>")); size < 1000 || size > 32<<10 {
		t.Errorf("a page of 1,000 events has %d bytes of data", size)
	}
}
