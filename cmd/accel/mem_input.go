package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/accel/accel/internal/base/printable"
	"github.com/accel/accel/internal/memtools/report"
	"github.com/accel/accel/internal/memtools/trace"
	"github.com/accel/accel/snapshot"
)

// readSnapshot reads a file, or standard input for "-", and keeps the devices that have segments or events.
func readSnapshot(cmd *cobra.Command, name string) (*snapshot.Snapshot, error) {
	file := os.Stdin
	if name == "-" {
		name = "standard input"
	} else {
		var err error
		if file, err = os.Open(name); err != nil {
			return nil, errors.New(printable.Line(err.Error()))
		}
		defer file.Close() //nolint:errcheck // it was only read
	}
	in := &watchedFile{File: file, ctx: cmd.Context(), size: -1, shown: term.IsTerminal(int(os.Stderr.Fd()))}
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		in.size = info.Size()
	}
	s, err := snapshot.Read(in)
	if in.bar != nil {
		_ = in.bar.Finish() // a bar that cannot be drawn spoils no result
	}
	if err != nil {
		return nil, errors.New(printable.Line(fmt.Sprintf("%s: %v", name, err)))
	}
	s.Devices = slices.DeleteFunc(s.Devices, func(d snapshot.Device) bool { return len(d.Segments)+len(d.Events) == 0 })
	if note := report.UnreadNote(s); note != "" {
		fmt.Fprintf(cmd.ErrOrStderr(), "accel: %s: %s\n", printable.Line(name), note)
	}
	return s, nil
}

// noteGaps warns of each device whose history lacks some kind of event.
func noteGaps(cmd *cobra.Command, s *snapshot.Snapshot) {
	for i := range s.Devices {
		if missing := trace.FindGaps(&s.Devices[i]).Names(); missing != nil {
			fmt.Fprintf(cmd.ErrOrStderr(), "accel: the history of device %d is missing its %s events, as with skip_actions, so what rests on them is wrong or left out\n",
				s.Devices[i].Index, strings.Join(missing, ", "))
		}
	}
}

// barFrom is how much is read before a progress bar is worth showing.
const barFrom = 16 << 20

// watchedFile shows the progress of a long read on a terminal, and ends it at an interrupt.
type watchedFile struct {
	*os.File
	ctx        context.Context
	size, read int64
	shown      bool
	bar        *progressbar.ProgressBar
}

func (f *watchedFile) Read(p []byte) (int, error) {
	if f.ctx.Err() != nil {
		return 0, errors.New("interrupted")
	}
	n, err := f.File.Read(p)
	f.read += int64(n)
	if f.bar == nil && f.shown && f.read > barFrom {
		f.bar = progressbar.NewOptions64(f.size, progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetDescription("reading"),
			progressbar.OptionShowBytes(true), progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
	}
	if f.bar != nil {
		_ = f.bar.Set64(f.read)
	}
	return n, err
}
