package main

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/accel/accel/internal/base/setting"
	"github.com/accel/accel/internal/memtools/replay"
	"github.com/accel/accel/internal/memtools/report"
	"github.com/accel/accel/snapshot"
)

func memCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "mem", Short: "Explain memory snapshots, accel's or PyTorch's", Args: cobra.NoArgs,
		Long: "Explain memory snapshots, accel's or PyTorch's. A FILE may be gzipped, and - is standard input.",
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(memSummaryCommand(), memReplayCommand(), memDiffCommand(), memProfileCommand(), memViewCommand())
	return cmd
}

type deviceRows[T any] struct {
	Devices []T `json:"devices"`
}

// printDevices prints a row for each device, as JSON or through show.
func printDevices[T any](cmd *cobra.Command, asJSON bool, rows []T, show func(*T, io.Writer)) error {
	out := cmd.OutOrStdout()
	if asJSON {
		return printJSON(out, deviceRows[T]{append([]T{}, rows...)})
	}
	if len(rows) == 0 {
		fmt.Fprintln(out, "No device has segments or events.")
	}
	for i := range rows {
		if i > 0 {
			fmt.Fprintln(out)
		}
		show(&rows[i], out)
	}
	return nil
}

// sizeFlag is a number of bytes above 0, or 0 if it was not given.
type sizeFlag int64

func (f *sizeFlag) String() string { return fmt.Sprint(int64(*f)) }
func (f *sizeFlag) Type() string   { return "size" }

func (f *sizeFlag) Set(text string) error {
	size, ok := setting.ParseSize(text)
	if !ok || size == 0 || size > replay.MaxCapacity {
		return fmt.Errorf("it must be a size such as 80GiB, above 0 and up to %d PiB", replay.MaxCapacity>>50)
	}
	*f = sizeFlag(size)
	return nil
}

func addTopFlag(cmd *cobra.Command) func() int {
	top := cmd.Flags().Uint32("top", 10, "how many call sites the text lists")
	return func() int { return int(*top) }
}

func addCapacityFlag(cmd *cobra.Command) *sizeFlag {
	capacity := new(sizeFlag)
	cmd.Flags().Var(capacity, "capacity", "the device's size, which PyTorch's files lack, to tell other processes from true demand")
	return capacity
}

func memSummaryCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "summary FILE", Short: "Show where the memory is, its peak, and why it ran out", Args: cobra.ExactArgs(1)}
	asJSON := addJSONFlag(cmd)
	top := addTopFlag(cmd)
	capacity := addCapacityFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, files []string) error {
		s, err := readSnapshot(cmd, files[0])
		if err != nil {
			return err
		}
		var rows []report.Summary
		for i := range s.Devices {
			rows = append(rows, report.Summarize(&s.Devices[i], s.Backend != "", int64(*capacity)))
		}
		return printDevices(cmd, *asJSON, rows, func(s *report.Summary, w io.Writer) { s.Print(w, top()) })
	}
	return cmd
}

func memDiffCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "diff BEFORE AFTER", Short: "Show which call sites hold more, or less", Args: cobra.ExactArgs(2)}
	asJSON := addJSONFlag(cmd)
	top := addTopFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, files []string) error {
		if files[0] == "-" && files[1] == "-" {
			return errors.New("only one of the snapshots can come from standard input")
		}
		pairs := map[int][2]snapshot.Device{}
		for side, file := range files {
			s, err := readSnapshot(cmd, file)
			if err != nil {
				return err
			}
			for _, d := range s.Devices {
				pair := pairs[d.Index]
				pair[side].Segments = d.Segments
				pairs[d.Index] = pair
			}
		}
		var rows []report.Difference
		for _, index := range slices.Sorted(maps.Keys(pairs)) {
			pair := pairs[index]
			rows = append(rows, report.Diff(index, &pair[0], &pair[1]))
		}
		return printDevices(cmd, *asJSON, rows, func(d *report.Difference, w io.Writer) { d.Print(w, top()) })
	}
	return cmd
}
