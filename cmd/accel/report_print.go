package main

import (
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/accel/accel"
	"github.com/accel/accel/internal/base/bytesize"
)

func printReport(w io.Writer, r machineReport) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "accel %s, %s, %s, GOMAXPROCS %d\n", r.Version, r.Go, r.Platform, r.MaxProcs)
	for _, name := range slices.Sorted(maps.Keys(r.Environment)) {
		fmt.Fprintf(table, "%s=%q\n", name, r.Environment[name])
	}

	fmt.Fprintln(table, "\nBACKEND\tDEVICES\tSTATUS")
	for _, b := range r.Backends {
		status := "available"
		switch {
		case !b.Available:
			status = b.Reason
		case b.Name == r.Selected:
			status = "selected"
		case len(b.Devices) == 0:
			status = "available; its cards are listed under another backend"
		}
		fmt.Fprintf(table, "%s\t%d\t%s\n", b.Name, len(b.Devices), status)
	}

	for _, b := range r.Backends {
		printMasks(table, b)
	}

	fmt.Fprintln(table)
	printOps(table, r.Ops)

	for _, b := range r.Backends {
		for _, d := range b.Devices {
			if d.Error != "" {
				fmt.Fprintf(table, "\n%s: %s\n", d.Device, d.Error)
				continue
			}
			fmt.Fprintf(table, "\n%s: %s (%s)\n", d.Device, d.Name, d.Vendor)
			fmt.Fprintf(table, "  memory\t%s free of %s\n", bytesize.Format(d.FreeMemory), bytesize.Format(d.TotalMemory))
			fmt.Fprintf(table, "  allocator\t%s\n", d.Allocator)
			fmt.Fprintf(table, "  capability\t%d.%d\n  compute units\t%d\n", d.Capability.Major, d.Capability.Minor, d.ComputeUnits)
			fmt.Fprintf(table, "  dtypes\t%s\n", strings.Trim(fmt.Sprintf("%v", d.DTypes), "[]"))
			if d.Limits != (accel.Limits{}) {
				fmt.Fprintf(table, "  limits\t%s\n", describeLimits(d.Limits))
			}
			if len(b.CompileBackends) > 0 {
				fmt.Fprintf(table, "  compile backend\t%s\n", b.CompileBackends[0])
			}
			for _, f := range d.Fallbacks {
				fmt.Fprintf(table, "  fallback\t%s: %s\n", f.Kind, f.Cause)
			}
			if d.UUID != "" {
				fmt.Fprintf(table, "  uuid\t%s\n", d.UUID)
			}
			for _, key := range slices.Sorted(maps.Keys(d.Extra)) {
				fmt.Fprintf(table, "  %s\t%s\n", strings.ReplaceAll(key, "_", " "), d.Extra[key])
			}
		}
	}
	return table.Flush()
}

func describeLimits(l accel.Limits) string {
	parts := []string{fmt.Sprint("groups of ", l.GroupSize)}
	if l.GroupSize == math.MaxInt32 {
		parts[0] = "groups of any size"
	}
	if l.SerialGroups {
		parts[0] += " on one thread"
	}
	if l.SubgroupSize > 0 {
		parts = append(parts, fmt.Sprint("subgroups of ", l.SubgroupSize))
	}
	if l.SharedMemory > 0 {
		parts = append(parts, bytesize.Format(l.SharedMemory)+" shared")
	}
	if l.Atomics32 {
		parts = append(parts, "32-bit atomics")
	}
	if l.Atomics64 {
		parts = append(parts, "64-bit atomics")
	}
	return strings.Join(parts, ", ")
}
