package main

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/accel/accel/internal/memtools/pprof"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/snapshot"
)

const withControls = "é\x1b[2J\x7f\u009b\u202e\U000e0001"

func TestJSONEscapesControlCharacters(t *testing.T) {
	var text bytes.Buffer
	OK(t, printJSON(&text, withControls))
	var decoded string
	OK(t, json.Unmarshal(text.Bytes(), &decoded))
	if decoded != withControls || text.String() != `"é\u001b[2J\u007f\u009b\u202e\udb40\udc01"`+"\n" {
		t.Errorf("%+q decodes to %+q", &text, decoded)
	}
}

func TestProfilesEscapeControlCharacters(t *testing.T) {
	stack := &snapshot.Stack{Frames: []*snapshot.Frame{{Function: withControls, File: withControls}}}
	device := snapshot.Device{Events: []snapshot.Event{{Action: snapshot.Alloc, Size: 1, Stack: stack}}}
	text := pprof.New(&snapshot.Snapshot{Backend: withControls, Devices: []snapshot.Device{device}}).String()
	if strings.Count(text, `é\x1b[2J\x7f\u009b\u202e\U000e0001`) != 3 {
		t.Errorf("%+q", text)
	}
}
