package snapshot_test

import (
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/snapshot"
)

func TestMain(m *testing.M) {
	SeedProperties()
	os.Exit(m.Run())
}

// pickled returns what Python makes of a value, after running some lines.
func pickled(t *testing.T, lines, value, protocol string) []byte {
	program := "import pickle, sys, collections, os\n" + lines + "\nsys.stdout.buffer.write(pickle.dumps(" + value + ", " + protocol + "))"
	return Must(exec.CommandContext(t.Context(), Python(t), "-IS", "-c", program).Output())
}

func zipped(data []byte) []byte {
	var file bytes.Buffer
	w := gzip.NewWriter(&file)
	Must(w.Write(data))
	Must(0, w.Close())
	return file.Bytes()
}

func read(data []byte) (*snapshot.Snapshot, error) { return snapshot.Read(bytes.NewReader(data)) }

var stack = &snapshot.Stack{Frames: []*snapshot.Frame{{Function: "stép", File: "a.py", Line: 7}}}

var small = &snapshot.Snapshot{Devices: []snapshot.Device{{
	Index: 1,
	Segments: []snapshot.Segment{{Address: 1<<64 - 4096, Size: 2048, Blocks: []snapshot.Block{
		{Address: 1<<64 - 4096, Size: 512, Requested: 400, State: snapshot.Allocated, Stack: stack},
		{Address: 1<<64 - 3584, Size: 1536, Requested: 1536, State: snapshot.PendingFree},
	}}},
	Events: []snapshot.Event{{Action: snapshot.Alloc, Address: 1<<64 - 4096, Size: 400, Stack: stack}},
}}}

func TestEveryProtocolAndLayout(t *testing.T) {
	const lines = `
base, frames = 2**64 - 4096, [dict(name="stép", filename="a.py", line=7, fx_node_op="x")]
rest = dict(size=1536, state="active_awaiting_free")
segment = dict(device=1, address=base, total_size=2048, vendor={1: (b"x", 2**99, {1.5})},
    blocks=[dict(address=base, size=512, requested_size=400, state="active_allocated", frames=frames), rest])
old = dict(segment, blocks=[dict(size=512, state="active_allocated", history=[dict(real_size=400, frames=frames)]), rest])
traces = [[], [dict(action="alloc", addr=base, size=400, frames=frames)]]`
	for _, protocol := range []string{"2", "3", "4", "5"} {
		source := lines
		if protocol < "4" { // which has no instructions for sets, nor 2 for bytes
			source = strings.Replace(lines, `(b"x", 2**99, {1.5})`, `(2**99, 1.5)`, 1)
		}
		for _, segment := range []string{"segment", "old"} {
			data := pickled(t, source, "dict(unknown=None, device_traces=traces, segments=["+segment+"])", protocol)
			for _, file := range [][]byte{data, zipped(data)} {
				if diff := cmp.Diff(small, Must(read(file))); diff != "" {
					t.Errorf("protocol %s, %s: %s", protocol, segment, diff)
				}
			}
		}
	}
	if diff := cmp.Diff(small.Devices[0].Segments, Must(read(pickled(t, lines, "[old]", "4"))).Devices[0].Segments); diff != "" {
		t.Errorf("a bare list of segments: %s", diff)
	}
}

func TestPinnedMemoryIsNamedAsUnread(t *testing.T) {
	for value, want := range map[string]string{
		"host_segments=[], host_traces=[]":                                                    "",
		"host_segments=[dict(device=-1, total_size=512)], host_traces=[dict(action='alloc')]": "host_segments host_traces",
	} {
		s := Must(read(pickled(t, "", "dict(segments=[], "+value+")", "4")))
		if strings.Join(s.Unread, " ") != want || len(s.Devices) > 0 {
			t.Errorf("%s gives %+v", value, s)
		}
	}
}

func TestPicklesThatAreRefused(t *testing.T) {
	for _, c := range []struct{ lines, value, protocol, want string }{
		{"", "collections.OrderedDict(segments=[])", "4", `imports "collections.OrderedDict"`},
		{"", "dict(segments=[], hook=os.getcwd)", "2", `imports "posix.getcwd"`},
		{"", "dict(segments=[])", "0", "protocol 0"},
		{"", "dict(weights=[1, 2, 3])", "4", "not a memory snapshot"},
		{"", "dict(segments=[dict(total_size=-1)])", "4", `"total_size" is -1`},
		{"", "dict(segments=[dict(total_size=1, blocks=[dict(size=2, state='inactive')])])", "4", "its blocks have 2"},
		{"", "dict(segments=[], accel=dict(format_version=2))", "4", "upgrade accel"},
		{"x = []\nx.append(x)", "x", "4", "contains itself"},
		{"x = []\nfor _ in range(150): x = [x]", "x", "4", "100 levels"},
		{"t = [dict(action='alloc', size=1)] * 50000", "dict(device_traces=[t] * 1000)", "4", "shared references"},
	} {
		Fails(t, ErrorOf(read(pickled(t, c.lines, c.value, c.protocol))), nil, c.want)
	}
	// Written out in full, this would have 2^90 items.
	OK(t, ErrorOf(read(pickled(t, "x = []\nfor _ in range(90): x = [x, x]", "dict(segments=[], junk=x)", "4"))))
}

func TestForeignAndBrokenFiles(t *testing.T) {
	for file, want := range map[string]string{
		"": "empty", "PK\x03\x04": "zip", "\uFEFF {}": "JSON", "<html>": "HTML", "version https://git-lfs.": "LFS", "hello": `"hello"`,
		"\n<!DOCTYPE html>" + strings.Repeat("\n", 200) + `<script src="MemoryViz.js">`: "trace_plot",

		"\x80\x06.": "protocol 6", "\x80\x04\x8d\xff\xff\xff\xff\xff\xff\xff\x7f": "limit is 64 MiB",
	} {
		Fails(t, ErrorOf(read([]byte(file))), nil, want)
	}
	for _, whole := range [][]byte{encode(small), zipped(encode(small))} {
		for length := 2; length < len(whole); length++ {
			Fails(t, ErrorOf(read(whole[:length])), nil, "truncated")
		}
	}
	huge := filepath.Join(t.TempDir(), "huge")
	OK(t, os.WriteFile(huge, nil, 0o600))
	OK(t, os.Truncate(huge, 33<<30))
	Fails(t, ErrorOf(snapshot.ReadFile(huge)), nil, huge, "limit is 32 GiB")
}

func TestEventsSurviveWriting(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		event := rapid.Custom(func(t *rapid.T) snapshot.Event {
			frame := &snapshot.Frame{Function: rapid.String().Draw(t, "function"), File: rapid.String().Draw(t, "file"), Line: rapid.Int().Draw(t, "line")}
			return snapshot.Event{
				Action:  snapshot.Action(rapid.IntRange(int(snapshot.Alloc), int(snapshot.SegmentUnmap)).Draw(t, "action")),
				Address: rapid.Uint64().Draw(t, "address"), Size: rapid.Int64Range(0, 1<<52).Draw(t, "size"), Stream: rapid.Uint64().Draw(t, "stream"),
				UnixMicros: rapid.Int64Min(0).Draw(t, "time"),
				Stack:      rapid.SampledFrom([]*snapshot.Stack{nil, stack, {Frames: []*snapshot.Frame{frame}}}).Draw(t, "stack"),
			}
		})
		want := &snapshot.Snapshot{Backend: "sim", Devices: []snapshot.Device{{Index: 2, TotalBytes: 9, Events: rapid.SliceOfN(event, 1, 30).Draw(t, "events")}}}
		if diff := cmp.Diff(want, Must(read(encode(want)))); diff != "" {
			t.Fatal(diff)
		}
	})
}

// PyTorch's viewer has an unpickler of its own, which knows only these.
func TestOnlyTheViewersOpcodesAreWritten(t *testing.T) {
	cmd := exec.CommandContext(t.Context(), Python(t), "-IS", "-c", `
import pickletools, sys
known = """PROTO FRAME STOP MARK NONE NEWTRUE NEWFALSE BININT BININT1 BININT2 LONG1 BINFLOAT BINUNICODE SHORT_BINUNICODE EMPTY_LIST LIST APPEND
APPENDS EMPTY_DICT DICT SETITEM SETITEMS EMPTY_TUPLE TUPLE TUPLE1 TUPLE2 TUPLE3 MEMOIZE BINPUT LONG_BINPUT BINGET LONG_BINGET""".split()
ops = list(pickletools.genops(sys.stdin.buffer.read()))
print(ops[0][1], {op.name for op, _, _ in ops} - set(known))`)
	cmd.Stdin = bytes.NewReader(encode(small))
	if got := string(Must(cmd.Output())); got != "4 set()\n" {
		t.Errorf("the protocol and the other opcodes are %s", got)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(encode(small))
	f.Add(zipped(encode(small)))
	f.Add([]byte("\x80\x02}q\x00(X\x08\x00\x00\x00segmentsq\x01]q\x02u."))
	f.Fuzz(func(t *testing.T, data []byte) {
		if s, err := read(data); err == nil {
			OK(t, s.Write(io.Discard))
		} else if strings.Contains(err.Error(), "\n") {
			t.Errorf("the error is not one line: %q", err)
		}
	})
}
