package snapshot_test

import (
	"encoding/json"
	"io"
	"math"
	"strings"
	"testing"
	"unicode"

	"github.com/accel/accel/internal/core/alloc"
	"github.com/accel/accel/internal/memtools/pprof"
	"github.com/accel/accel/internal/memtools/replay"
	"github.com/accel/accel/internal/memtools/report"
	"github.com/accel/accel/internal/memtools/view"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/snapshot"
)

// FuzzTools changes the bytes of a file, and hands what is still read to all that "accel mem" does.
func FuzzTools(f *testing.F) {
	f.Add(encode(small))
	for _, script := range historyScripts {
		s := scripted([]byte(script))
		s.Backend, s.Settings = "sim", snapshot.Settings{Conf: "policy:paged", MaxSplitBytes: 1 << 25, RoundupDivisions: [16]int{2: 4}}
		s.Annotations = []snapshot.Annotation{{Name: "step", UnixMicros: 5}}
		f.Add(encode(s))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var s *snapshot.Snapshot
		var err error
		AllocatesAtMost(t, 256<<20+1000*len(data), func() { s, err = read(data) }) // shared lists may make 2^20 records of any file
		if err == nil {
			OK(t, ErrorOf(read(encode(s))))
			useTools(t, s)
		}
	})
}

// FuzzHistories reaches what changed bytes seldom do: sound files whose events contradict each other, or are huge.
func FuzzHistories(f *testing.F) {
	for _, script := range historyScripts {
		f.Add([]byte(script))
	}
	f.Fuzz(func(t *testing.T, script []byte) {
		if s, err := read(encode(scripted(script[:min(len(script), 200)]))); err == nil {
			useTools(t, s)
		}
	})
}

var historyScripts = []string{
	"\x04\x00\x15\x00\x01\x00\x09\x01\x01\x01\x14\x02\x02\x00\x09\x00\x03\x00\x09\x00\x08\x00\x1e\x03\x0a\x00\x15\x01",
	"\x06\x02\x19\x00\x01\x02\x18\x24\x07\x02\x19\x00\x09\x00\x00\x00\x00\x00\x01\x00\x0b\x03\x0c\x02",
}

// scripted makes a record of every four bytes: its kind, its address, its size, and its stack, stream and pool.
func scripted(script []byte) *snapshot.Snapshot {
	stacks := []*snapshot.Stack{nil, stack, {}, {Frames: []*snapshot.Frame{{Function: "\x1b[2J</script>", File: "\u202e.go", Line: -1}}}}
	var d snapshot.Device
	for ; len(script) >= 4; script = script[4:] {
		kind, address, rest := snapshot.Action(script[0]%12), uint64(int8(script[1]))<<21, script[3]
		size := int64(1)<<(script[2]%64)*int64(4+script[2]/64)/4&math.MaxInt64 - int64(rest>>7)
		stack, stream := stacks[rest%4], uint64(rest>>2%4)
		if kind <= snapshot.Taken {
			detail := &snapshot.Detail{DeviceFree: size/2 - 1, Pool: snapshot.PoolID{uint64(rest >> 4 % 4)}}
			d.Events = append(d.Events, snapshot.Event{Action: kind, Address: address, Size: size, Stream: stream, Stack: stack, Detail: detail})
		} else {
			block := snapshot.Block{Address: address, Size: size / 2, Requested: size / 3, State: snapshot.State(kind - snapshot.Taken), Stack: stack}
			free := snapshot.Block{Address: address + uint64(size/2), Size: size - size/2}
			d.Segments = append(d.Segments, snapshot.Segment{Address: address, Size: size, Stream: stream, Blocks: []snapshot.Block{block, free}})
		}
	}
	return &snapshot.Snapshot{Devices: []snapshot.Device{d}}
}

func useTools(t *testing.T, s *snapshot.Snapshot) {
	for i := range s.Devices {
		checkSummary(t, &s.Devices[i], s.Backend != "")
		checkReplay(t, &s.Devices[i])
	}
	OK(t, pprof.New(s).CheckValid())
	OK(t, view.Write(io.Discard, s, view.Options{Window: view.Window{From: 1, To: math.MaxInt}}))
}

func checkSummary(t *testing.T, d *snapshot.Device, fromAccel bool) {
	summary := report.Summarize(d, fromAccel, 0)
	OK(t, ErrorOf(json.Marshal(summary)))
	var atPeak int64
	for _, site := range summary.PeakSites {
		atPeak += site.Bytes
	}
	if summary.Allocated+summary.PendingFree+summary.Free > summary.Reserved || summary.Requested < 0 || atPeak < 0 || atPeak != summary.PeakRequested {
		t.Fatalf("the figures do not add up: %+v", summary)
	}
	var text strings.Builder
	summary.Print(&text, 2)
	difference := report.Diff(d.Index, &snapshot.Device{}, d)
	difference.Print(&text, 2)
	if difference.Totals != summary.Totals {
		t.Fatalf("the difference from nothing is %+v, and the totals are %+v", difference.Totals, summary.Totals)
	}
	if strings.ContainsFunc(text.String(), func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }) {
		t.Fatalf("a terminal would act on %q", text.String())
	}
}

func checkReplay(t *testing.T, d *snapshot.Device) {
	trace, err := replay.NewTrace(d)
	if err != nil {
		Fails(t, err, nil, "1 PiB")
		return
	}
	for _, policy := range []alloc.Policy{alloc.PyTorch, alloc.Paged} {
		var result replay.Result
		AllocatesAtMost(t, 1<<30, func() {
			result, err = trace.Replay(t.Context(), replay.Options{Settings: alloc.Settings{Policy: policy}})
		})
		OK(t, err)
		if result.Finished && result.PeakReserved < int64(trace.PeakRequested()) {
			t.Fatalf("%s reserved %d bytes for requests of %d", policy, result.PeakReserved, trace.PeakRequested())
		}
	}
}
