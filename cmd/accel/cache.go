package main

import (
	"cmp"
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/accel/accel"
	"github.com/accel/accel/internal/base/bytesize"
	"github.com/accel/accel/internal/device/cache"
	"github.com/accel/accel/op"
)

type cacheReport struct {
	Directory  string        `json:"directory"`
	LimitBytes int64         `json:"limit_bytes"`
	Bytes      int64         `json:"bytes"`
	Entries    []cache.Entry `json:"entries"`
}

func cacheCommand() *cobra.Command {
	cmd := cacheListCommand()
	cmd.Use, cmd.Short = "cache", "List, clear or fill the disk cache of compiled kernels"
	cmd.AddCommand(cacheListCommand(), cacheClearCommand(), cacheBuildCommand())
	return cmd
}

func readCache(read func(*cache.Cache) ([]cache.Entry, error)) (r cacheReport, err error) {
	cache, err := cache.Open()
	if err != nil {
		return r, err
	}
	r.Directory, r.LimitBytes = cache.Dir, cache.Limit
	if r.Entries, err = read(cache); err != nil {
		return r, fmt.Errorf("the cache cannot be used: %w", err)
	}
	for _, entry := range r.Entries {
		r.Bytes += entry.Bytes
	}
	return r, nil
}

func cacheListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the compiled kernels, the latest used first", Args: cobra.NoArgs}
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		r, err := readCache((*cache.Cache).Entries)
		switch {
		case err != nil:
			return err
		case *asJSON:
			return printJSON(cmd.OutOrStdout(), r)
		}
		return printCache(cmd.OutOrStdout(), r)
	}
	return cmd
}

func printCache(w io.Writer, r cacheReport) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "%s: %d kernels, %s of at most %s\n", r.Directory, len(r.Entries), bytesize.Format(r.Bytes), bytesize.Format(r.LimitBytes))
	if len(r.Entries) > 0 {
		fmt.Fprintln(table, "\nKERNEL\tSIZE\tLAST USED\tBUILT FOR")
	}
	for _, e := range r.Entries {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", cmp.Or(e.Kernel, "(damaged)"), bytesize.Format(e.Bytes), e.LastUsed.Format(time.DateTime), e.Target)
	}
	return table.Flush()
}

func cacheClearCommand() *cobra.Command {
	return &cobra.Command{
		Use: "clear", Short: "Remove every compiled kernel", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			r, err := readCache((*cache.Cache).Clear)
			if err == nil {
				_, err = fmt.Fprintf(cmd.OutOrStdout(), "removed %d kernels, %s\n", len(r.Entries), bytesize.Format(r.Bytes))
			}
			return err
		},
	}
}

func cacheBuildCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "build [OP...]", Short: "Build ops ahead of time; by default, all that suit the device"}
	for _, b := range op.Builders() {
		cmd.ValidArgs = append(cmd.ValidArgs, b.Name())
	}
	device := addDeviceFlag(cmd)
	cmd.Args = cobra.ArbitraryArgs // an op has other spellings too
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		dev, err := accel.OpenDevice(*device)
		if err == nil {
			_, err = readCache((*cache.Cache).Entries) // or the work would be lost
		}
		if err == nil && len(names) == 0 {
			err = op.BuildAll(dev)
		}
		for i := 0; i < len(names) && err == nil; i++ {
			err = op.Lookup(names[i]).Build(dev)
		}
		if err != nil {
			return err
		}
		table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
		printOps(table, describeOps(dev))
		return table.Flush()
	}
	return cmd
}
