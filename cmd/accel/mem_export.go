package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/accel/accel/internal/base/atomicfile"
	"github.com/accel/accel/internal/base/printable"
	"github.com/accel/accel/internal/memtools/pprof"
	"github.com/accel/accel/internal/memtools/view"
	"github.com/accel/accel/snapshot"
)

// exported is what went into a file of one device.
type exported struct {
	Device int    `json:"device"`
	Output string `json:"output"`
	Events int    `json:"events"`
	view.Window
}

var allEvents = view.Window{To: math.MaxInt}

// exportCommand returns a command that writes a snapshot in another form. shown gives the events that went in.
func exportCommand(use, short, extension string, shown func(events int) view.Window, write func(io.Writer, string, *snapshot.Snapshot) error) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.ExactArgs(1)}
	asJSON := addJSONFlag(cmd)
	chosen := cmd.Flags().StringP("output", "o", "", "the `file` to write, or - for standard output (default: FILE's name with "+extension+", here)")
	cmd.RunE = func(cmd *cobra.Command, files []string) error {
		name := filepath.Base(files[0])
		if name == "-" {
			name = "snapshot"
		}
		stem := strings.TrimSuffix(name, ".gz")
		output := cmp.Or(*chosen, strings.TrimSuffix(stem, filepath.Ext(stem))+extension)
		switch {
		case output == "-" && *asJSON:
			return errors.New("--json and -o - would both write to standard output")
		case isSameFile(files[0], output):
			return fmt.Errorf("the output %q is the snapshot itself", output)
		}
		s, err := readSnapshot(cmd, files[0])
		if err != nil {
			return err
		}
		noteGaps(cmd, s)
		fill := func(w io.Writer) error {
			buffered := bufio.NewWriter(w)
			return errors.Join(write(buffered, name, s), buffered.Flush())
		}
		if output == "-" {
			return fill(os.Stdout) // as it is, since it is not text for a terminal
		}
		if err := atomicfile.Write(output, fill); err != nil {
			return err
		}
		var rows []exported
		for _, d := range s.Devices {
			rows = append(rows, exported{d.Index, output, len(d.Events), shown(len(d.Events))})
		}
		return printDevices(cmd, *asJSON, rows, func(e *exported, w io.Writer) {
			fmt.Fprintf(w, "Wrote device %d to %s, with events %d:%d of %d\n", e.Device, printable.Line(e.Output), e.From, e.To, e.Events)
		})
	}
	return cmd
}

func isSameFile(a, b string) bool {
	first, err := os.Stat(a)
	second, otherErr := os.Stat(b)
	return err == nil && otherErr == nil && first.Mode().IsRegular() && os.SameFile(first, second)
}

func memProfileCommand() *cobra.Command {
	return exportCommand("pprof FILE", "Write a profile for go tool pprof", ".pb.gz",
		func(events int) view.Window { return view.Window{To: events} },
		func(w io.Writer, _ string, s *snapshot.Snapshot) error { return pprof.New(s).Write(w) })
}

func memViewCommand() *cobra.Command {
	window := windowFlag(allEvents)
	var capacity *sizeFlag
	cmd := exportCommand("view FILE", "Write a page with the timeline, the segments and each block's stack", ".html",
		func(events int) view.Window { return view.Window(window).Within(events) },
		func(w io.Writer, title string, s *snapshot.Snapshot) error {
			return view.Write(w, s, view.Options{Title: title, Window: view.Window(window), Capacity: int64(*capacity)})
		})
	capacity = addCapacityFlag(cmd)
	cmd.Flags().Var(&window, "events", fmt.Sprintf("the events to show, such as 500:9000 or 500: (a page has the last %d of them)", view.MaxEvents))
	return cmd
}

type windowFlag view.Window

func (f *windowFlag) String() string { return "" }
func (f *windowFlag) Type() string   { return "FROM:TO" }

func (f *windowFlag) Set(text string) error {
	from, to, found := strings.Cut(text, ":")
	first, err := strconv.Atoi(cmp.Or(from, "0"))
	end, otherErr := strconv.Atoi(cmp.Or(to, strconv.Itoa(allEvents.To)))
	if !found || err != nil || otherErr != nil || first < 0 || end <= first {
		return errors.New("it must be FROM:TO, with FROM at least 0 and below TO")
	}
	*f = windowFlag{From: first, To: end}
	return nil
}
