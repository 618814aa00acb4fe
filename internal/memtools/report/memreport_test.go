package report

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/backend/sim"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/snapshot"
)

const mib = 1 << 20

// saved returns the device's history as it reads from a file.
func saved(dev *accel.Device) *snapshot.Device {
	var file bytes.Buffer
	Must(0, Must(dev.MemorySnapshot()).Write(&file))
	return &Must(snapshot.Read(&file)).Devices[0]
}

func recording(options accel.HistoryOptions) (*accel.Device, *sim.Backend) {
	backend := sim.New(sim.Config{Capacity: 200 * mib})
	dev := Must(accel.NewAccelerator(backend).Device(0))
	Must(0, errors.Join(dev.ConfigureAllocator("policy:pytorch"), dev.RecordMemoryHistory(options)))
	return dev, backend
}

func TestVerdicts(t *testing.T) {
	for want, prepare := range map[accel.OutOfMemoryCause]func(*accel.Device, *sim.Backend, func(int) *accel.Buffer){
		accel.CauseDemand: func(_ *accel.Device, _ *sim.Backend, alloc func(int) *accel.Buffer) { alloc(150) },
		accel.CauseCap: func(dev *accel.Device, _ *sim.Backend, alloc func(int) *accel.Buffer) {
			OK(t, dev.SetMemoryFraction(0.5))
			alloc(50)
		},
		accel.CauseFragmentation: func(_ *accel.Device, _ *sim.Backend, alloc func(int) *accel.Buffer) {
			alloc(180).Free()
			before, _ := alloc(80), alloc(20)
			before.Free()
		},
		accel.CauseOtherProcesses: func(dev *accel.Device, backend *sim.Backend, alloc func(int) *accel.Buffer) {
			alloc(150).Free()
			OK(t, dev.EmptyCache(t.Context()))
			backend.Device(0).Occupy(150 * mib)
		},
	} {
		dev, backend := recording(accel.HistoryOptions{Mode: accel.HistoryFull})
		prepare(dev, backend, func(size int) *accel.Buffer {
			b := Must(dev.DefaultStream().Alloc(size * mib))
			t.Cleanup(b.Free)
			return b
		})
		Fails(t, ErrorOf(dev.DefaultStream().Alloc(100*mib)), accel.ErrOutOfMemory)
		ours := saved(dev)
		theirs := &snapshot.Device{Segments: ours.Segments, Events: ours.Events} // all that PyTorch would record
		for _, s := range []Summary{Summarize(ours, true, 0), Summarize(theirs, false, 0), Summarize(theirs, false, 200*mib)} {
			if s.OOMCount != 1 || s.OOMs[0].Verdict != want || !strings.HasSuffix(s.OOMs[0].Site.File, "memreport_test.go") {
				t.Errorf("want %s: %+v", want, s.OOMs)
			}
		}
	}
}

func TestFragmentsAreBlamedAloneOnlyIfThereIsRoomToSpare(t *testing.T) {
	for inUse, want := range map[int64]string{
		60 * mib: "38.00 MiB was cached and 2.00 MiB more could be had, which is enough, but not in one piece",
		94 * mib: "there was barely enough, and not in one piece: the program would hold 98% of the memory that it can have, so look for a leak or hold less",
	} {
		f := Failure{Request: 4 * mib, InUse: inUse, Reserved: 98 * mib, DeviceFree: 102 * mib}
		f.judge(200*mib, 100*mib, true)
		Equal(t, f.VerdictText(), "Verdict: fragmentation: "+want+".")
	}
}

func TestHistoryIsDescribed(t *testing.T) {
	for want, options := range map[string]accel.HistoryOptions{
		"History was off":           {},
		"no trace of events":        {Mode: accel.HistoryState},
		"has wrapped: 6 older":      {Mode: accel.HistoryFull, MaxEvents: 2},
		"The peak is 9.00 MiB in u": {Mode: accel.HistoryFull},
	} {
		dev, _ := recording(options)
		kept := Must(dev.DefaultStream().Alloc(4 * mib))
		Must(dev.DefaultStream().Alloc(5 * mib)).Free()
		Must(dev.DefaultStream().Alloc(2 * mib)).Free()
		var text strings.Builder
		s := Summarize(saved(dev), true, 0)
		s.Print(&text, 10)
		if !strings.Contains(text.String(), want) || s.Fragmented != 16*mib {
			t.Errorf("want %q in\n%s", want, &text)
		}
		kept.Free()
	}
}

func TestTheSiteIsTheUsersOwnFrame(t *testing.T) {
	const unwinder = "??|torch::unwind::unwind() CUDACachingAllocator.cpp|malloc /src/Python/ceval.c|eval "
	for frames, want := range map[string]string{
		unwinder + "/v/lib/python3.12/site-packages/torch/nn/linear.py|forward /v/lib/python3.12/site-packages/einops/e.py|f /w/model.py|mine /w/main.py|main": "mine",
		`C:\v\Lib\site-packages\torch\_tensor.py|to C:\Python312\Lib\copy.py|deepcopy D:\dev\lib\train.py|mine`:                                                "mine",
		"/usr/lib/python3.10/contextlib.py|inner /src/pytorch/torch/functional.py|einsum <ipython-input-3-ab>|mine":                                            "mine",
		"/u/dist-packages/torch/x.py|f /u/dist-packages/vllm/loader.py|load /usr/lib/python3.10/runpy.py|run":                                                  "load",
		"/go/pkg/mod/example.com/nn@v1.2.0/layer.go|nn.New /usr/lib/go/src/sync/once.go|sync.(*Once).Do /app/main.go|main.main":                                "main.main",
		"/src/accel/tensor/scope.go|github.com/accel/accel/tensor.Do /app/main.go|main.run":                                                            "main.run",
		unwinder + "??|torch::autograd::generated::MulBackward0::apply(x) ??|clone":                                                                            "MulBackward0::apply",
	} {
		stack := &snapshot.Stack{}
		for frame := range strings.FieldsSeq(frames) {
			file, function, _ := strings.Cut(frame, "|")
			stack.Frames = append(stack.Frames, &snapshot.Frame{File: file, Function: function})
		}
		if got := NewSites().Of(stack); got.Function != want {
			t.Errorf("got %v, want %s", got, want)
		}
	}
}

func TestDiffAndNamesThatAreNotPrintable(t *testing.T) {
	holding := func(sizes ...int64) *snapshot.Device {
		var s snapshot.Segment
		for line, size := range sizes {
			stack := &snapshot.Stack{Frames: []*snapshot.Frame{{File: "a\x1b[2J.py", Function: "f\n\u202e", Line: line}}}
			s.Size, s.Blocks = s.Size+size, append(s.Blocks, snapshot.Block{Size: size, State: snapshot.Allocated, Stack: stack})
		}
		return &snapshot.Device{Segments: []snapshot.Segment{s}}
	}
	d := Diff(0, holding(10, 20, 90), holding(10, 25))
	if d.Allocated != -85 || len(d.Sites) != 2 || d.Sites[0].Bytes != -90 || d.Sites[1].Bytes != 5 || d.Sites[1].Blocks != 0 {
		t.Errorf("%+v", d)
	}
	var text strings.Builder
	d.Print(&text, 10)
	if !strings.Contains(text.String(), `a\x1b[2J.py:2 f\n\u202e`) {
		t.Errorf("%q", &text)
	}
}

func TestPrivatePoolsAndBlocksThatArePendingAtThePeak(t *testing.T) {
	stack := &snapshot.Stack{Frames: []*snapshot.Frame{{File: "model.py", Function: "f"}}}
	s := Summarize(&snapshot.Device{
		Segments: []snapshot.Segment{
			{Address: 100, Size: 60, Blocks: []snapshot.Block{{Address: 100, Size: 60}}},
			{Address: 200, Size: 50, Pool: snapshot.PoolID{0, 2}, Blocks: []snapshot.Block{
				{Address: 200, Size: 20, State: snapshot.Allocated, Stack: stack}, {Address: 220, Size: 30},
			}},
		},
		Events: []snapshot.Event{
			{Action: snapshot.Alloc, Address: 100, Size: 60, Stack: stack}, {Action: snapshot.FreeRequested, Address: 100, Size: 60},
			{Action: snapshot.Alloc, Address: 200, Size: 20, Stack: stack}, {Action: snapshot.FreeCompleted, Address: 100, Size: 60},
		},
	}, false, 0)
	if want := []Holder{{PendingSite, 60, 1}, {Site{File: "model.py", Function: "f"}, 20, 1}}; !slices.Equal(s.PeakSites, want) {
		t.Errorf("the peak is held by %v, want %v", s.PeakSites, want)
	}
	totals := Totals{Segments: 1, Reserved: 50, Allocated: 20, Requested: 20, Free: 30, Fragmented: 30, LargestFree: 30}
	if want := []Pool{{snapshot.PoolID{0, 2}, totals}}; !slices.Equal(s.PrivatePools, want) {
		t.Errorf("the pools are %v, want %v", s.PrivatePools, want)
	}
	var text strings.Builder
	s.Print(&text, 10)
	Contains(t, text.String(), "50 bytes reserved in a private pool", "30 bytes is free")
}

func TestSkippedActions(t *testing.T) {
	const a, b = 1 << 40, 1 << 41
	event := func(action snapshot.Action, address uint64, size int64) snapshot.Event {
		return snapshot.Event{Action: action, Address: address, Size: size * mib}
	}
	round := []snapshot.Event{
		event(snapshot.SegmentAlloc, b, 600), event(snapshot.Alloc, b, 600), event(snapshot.OutOfMemory, 0, 100),
		event(snapshot.FreeRequested, b, 600), event(snapshot.FreeCompleted, b, 600), event(snapshot.SegmentFree, b, 600),
	}
	events := slices.Concat([]snapshot.Event{event(snapshot.SegmentAlloc, a, 20), event(snapshot.Alloc, a, 20)}, round, round)
	segments := []snapshot.Segment{{Address: a, Size: 20 * mib, Blocks: []snapshot.Block{{Address: a, Size: 20 * mib, State: snapshot.Allocated}}}}
	for _, c := range []struct {
		skipped, missing string
		peak             int64
	}{
		{"", "", 620}, {"free_requested", "", 620}, {"free_completed", "", 620},
		{"alloc", "alloc", 20}, {"free_requested free_completed", "free_requested free_completed", 20},
		{"segment_alloc", "segment_alloc", 620}, {"segment_free", "segment_free", 620}, {"segment_alloc segment_free", "segment_free", 620},
	} {
		kept := slices.DeleteFunc(slices.Clone(events), func(e snapshot.Event) bool {
			return slices.Contains(strings.Fields(c.skipped), e.Action.String())
		})
		s := Summarize(&snapshot.Device{Segments: segments, Events: kept}, false, 0)
		var text strings.Builder
		s.Print(&text, 10)
		hasGaps := c.missing != ""
		if strings.Join(s.Missing, " ") != c.missing || s.PeakRequested != c.peak*mib || s.PeakReserved != 620*mib ||
			(s.OOMs[0].Verdict == causeUnknown) != hasGaps || strings.Contains(text.String(), "At most") == hasGaps {
			t.Errorf("without %q: %+v\n%s", c.skipped, s, &text)
		}
	}
}
