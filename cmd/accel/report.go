package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
)

type report struct {
	Selected    string            `json:"selected"`
	Backends    []backendReport   `json:"backends"`
	Ops         []opReport        `json:"ops"`
	Version     string            `json:"version"`
	Go          string            `json:"go"`
	Platform    string            `json:"platform"`
	MaxProcs    int               `json:"gomaxprocs"`
	Environment map[string]string `json:"environment"` // the ACCEL_ variables that are set
}

type backendReport struct {
	Name      string         `json:"name"`
	Built     bool           `json:"built"`
	Available bool           `json:"available"`
	Reason    string         `json:"reason"` // why it is not available
	Traits    *accel.Traits  `json:"traits,omitempty"`
	Devices   []deviceReport `json:"devices"`

	CompileBackends []string `json:"compile_backends,omitempty"`
}

type deviceReport struct {
	Device string `json:"device"`
	Index  int    `json:"index"`
	accel.Properties
	FreeMemory int                   `json:"free_memory"`
	Allocator  accel.AllocatorReport `json:"allocator,omitzero"`
	Error      string                `json:"error,omitempty"` // why it could not be opened or read
}

func reportCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "report", Short: "Show the backends and devices, and why any is unavailable", Args: cobra.NoArgs}
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		// A default that cannot be used fails the command, but only after the report, which explains it.
		dev, unusable := accel.OpenDevice("")
		r, write := newReport(dev), printReport
		if *asJSON {
			write = printJSON
		}
		if err := write(cmd.OutOrStdout(), r); err != nil {
			return err
		}
		return unusable
	}
	return cmd
}

func newReport(selected *accel.Device) report {
	r := report{
		Selected: selected.Accelerator().Name(), Version: version(), Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH,
		MaxProcs: runtime.GOMAXPROCS(0), Environment: map[string]string{},
	}
	for _, entry := range os.Environ() {
		if name, value, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "ACCEL_") {
			r.Environment[name] = value
		}
	}
	listed := accel.Devices()
	for _, a := range accel.Accelerators() {
		r.Backends = append(r.Backends, describeBackend(a, listed))
	}
	host, _ := accel.OpenDevice("cpu") // its backend's row tells of a failure
	r.Ops = describeOps(cmp.Or(selected, host), host)
	return r
}

// describeBackend leaves out the cards that are listed under another.
func describeBackend(a *accel.Accelerator, listed []accel.DeviceName) backendReport {
	b := backendReport{Name: a.Name(), Built: a.IsBuilt(), Devices: []deviceReport{}}
	if b.Built {
		b.Traits, b.CompileBackends = new(a.Traits()), a.CompileBackends()
	}
	if err := a.Init(); err != nil {
		b.Reason = strings.TrimPrefix(cause(err), accel.ErrUnavailable.Error()+": ")
		b.Reason = strings.TrimPrefix(b.Reason, a.Name()+": ")
		return b
	}
	b.Available = true
	for index := range a.DeviceCount() {
		name := accel.DeviceName{Backend: a.Name(), Index: index}
		if !slices.Contains(listed, name) {
			continue
		}
		d := deviceReport{Device: name.String(), Index: index}
		dev, err := a.Device(index)
		if err == nil {
			d.Properties, d.Allocator = dev.Properties(), dev.AllocatorReport()
			d.FreeMemory, _, err = dev.MemoryInfo()
		}
		if err != nil {
			d.Error = cause(err)
		}
		b.Devices = append(b.Devices, d)
	}
	return b
}

// cause drops the operation and the device, which the report has in its own places.
func cause(err error) string {
	if e, ok := errors.AsType[*accel.Error](err); ok {
		return e.Err.Error()
	}
	return err.Error()
}

func printReport(w io.Writer, r report) error {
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

	fmt.Fprintln(table)
	printOps(table, r.Ops)

	for _, b := range r.Backends {
		for _, d := range b.Devices {
			if d.Error != "" {
				fmt.Fprintf(table, "\n%s: %s\n", d.Device, d.Error)
				continue
			}
			fmt.Fprintf(table, "\n%s: %s (%s)\n", d.Device, d.Name, d.Vendor)
			fmt.Fprintf(table, "  memory\t%s free of %s\n", accel.FormatBytes(d.FreeMemory), accel.FormatBytes(d.TotalMemory))
			fmt.Fprintf(table, "  allocator\t%s\n", d.Allocator)
			fmt.Fprintf(table, "  capability\t%d.%d\n  compute units\t%d\n", d.Capability.Major, d.Capability.Minor, d.ComputeUnits)
			fmt.Fprintf(table, "  dtypes\t%s\n", dtype.Join(d.DTypes, " "))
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
