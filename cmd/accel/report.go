package main

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/accel/accel"
)

type machineReport struct {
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

	CompileBackends []string     `json:"compile_backends,omitempty"`
	Masks           []maskReport `json:"masks,omitempty"` // in the order in which the driver applies them
}

type deviceReport struct {
	Device string `json:"device"`
	Index  int    `json:"index"`
	accel.Properties
	Limits     accel.Limits          `json:"limits,omitzero"`
	FreeMemory int                   `json:"free_memory"`
	Allocator  accel.AllocatorReport `json:"allocator,omitzero"`
	Fallbacks  []accel.Fallback      `json:"fallbacks,omitempty"`
	Error      string                `json:"error,omitempty"` // why it could not be opened or read
}

func reportCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "report", Short: "Show the backends and devices, and why any is unavailable", Args: cobra.NoArgs}
	asJSON := addJSONFlag(cmd)
	timeout := cmd.Flags().Duration("timeout", 30*time.Second, "how long to wait for each driver")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *timeout <= 0 {
			return fmt.Errorf("--timeout is %s, and must be positive", *timeout)
		}
		folder, err := os.MkdirTemp("", "accel-report")
		if err != nil {
			return err
		}
		defer os.RemoveAll(folder) //nolint:errcheck // the report is no worse for it
		answers := prober{folder, *timeout}.askEach(cmd.Context())
		if err := cmd.Context().Err(); err != nil {
			return err
		}

		// A default that cannot be used fails the command, but only after the report, which explains it.
		r, unusable := newReport(answers)
		write := printReport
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

func newReport(answers []answer) (r machineReport, unusable error) {
	r = machineReport{
		Version: version(), Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH,
		MaxProcs: runtime.GOMAXPROCS(0), Environment: map[string]string{}, Ops: []opReport{},
	}
	for _, entry := range os.Environ() {
		if name, value, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "ACCEL_") {
			r.Environment[name] = value
		}
	}
	var built []string
	for _, a := range answers {
		r.Backends = append(r.Backends, a.Backend)
		if a.Backend.Built {
			built = append(built, a.Backend.Name)
		}
		if a.Backend.Name == "cpu" && a.Ops != nil {
			r.Ops = a.Ops
		}
	}

	setting := os.Getenv("ACCEL_BACKEND")
	named := strings.ToLower(strings.TrimSpace(setting))
	chosen := slices.IndexFunc(answers, func(a answer) bool {
		return a.Backend.Name == named || named == "" && (a.Backend.Name == "cpu" || len(a.Identities) > 0 && a.Identities[0].Preferred)
	})
	switch {
	case chosen < 0:
		unusable = fmt.Errorf("there is no such backend; this program has %s", strings.Join(built, ", "))
	case answers[chosen].Unusable != "":
		unusable = errors.New(answers[chosen].Unusable)
	default:
		r.Selected, r.Ops = answers[chosen].Backend.Name, answers[chosen].Ops
	}
	if unusable != nil && named != "" {
		unusable = fmt.Errorf("ACCEL_BACKEND=%s: %w", setting, unusable)
	}
	return r, unusable
}

func describeBackend(a *accel.Accelerator) backendReport {
	b := backendReport{Name: a.Name(), Built: a.IsBuilt(), Devices: []deviceReport{}}
	if b.Built {
		b.Traits = new(a.Traits())
		b.CompileBackends = a.CompileBackends()
	}
	if err := a.Init(); err != nil {
		b.Reason = strings.TrimPrefix(cause(err), accel.ErrUnavailable.Error()+": ")
		b.Reason = strings.TrimPrefix(b.Reason, a.Name()+": ")
		return b
	}
	b.Available = true
	for index := range a.DeviceCount() {
		name := accel.DeviceName{Backend: a.Name(), Index: index}
		d := deviceReport{Device: name.String(), Index: index}
		dev, err := a.Device(index)
		if err == nil {
			d.Properties = dev.Properties()
			d.Limits = dev.Limits()
			d.Allocator = dev.AllocatorReport()
			d.Fallbacks = foreseeFallbacks(dev)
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
