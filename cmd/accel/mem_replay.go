package main

import (
	"context"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/accel/accel/internal/base/bytesize"
	"github.com/accel/accel/internal/core/alloc"
	"github.com/accel/accel/internal/memtools/replay"
	"github.com/accel/accel/snapshot"
)

// replayed has one policy's result in its own fields, or else each policy's in a list.
type replayed struct {
	Device        int `json:"device"`
	PeakRequested int `json:"peak_requested_bytes"`
	*replay.Result
	Policies []replay.Result `json:"policies,omitempty"`
}

func memReplayCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "replay FILE", Short: "Put the history's requests to the allocator, and see what it would reserve", Args: cobra.ExactArgs(1)}
	asJSON := addJSONFlag(cmd)
	flags := cmd.Flags()
	policy := flags.String("policy", "", "pytorch or paged (default: compare them)")
	conf := flags.String("conf", "", "allocator `settings`, as in ACCEL_ALLOC_CONF")
	fit := flags.Bool("fit", false, "find the smallest device on which the history finishes")
	var capacity sizeFlag
	flags.Var(&capacity, "capacity", "the device's size (default: no limit)")
	cmd.RunE = func(cmd *cobra.Command, files []string) error {
		settings, policies, err := replaySettings(*conf, *policy)
		if err != nil {
			return err
		}
		s, err := readSnapshot(cmd, files[0])
		if err != nil {
			return err
		}
		noteGaps(cmd, s)
		rows := make([]replayed, len(s.Devices))
		for i := range rows {
			if rows[i], err = replayDevice(cmd.Context(), &s.Devices[i], policies, replay.Options{Settings: settings, Capacity: int(capacity), Fit: *fit}); err != nil {
				return err
			}
		}
		return printDevices(cmd, *asJSON, rows, (*replayed).print)
	}
	return cmd
}

func replaySettings(conf, policy string) (alloc.Settings, []alloc.Policy, error) {
	settings, err := alloc.Settings{}.Apply(conf)
	switch named := alloc.Policy(strings.ToLower(policy)); {
	case err != nil:
		return settings, nil, fmt.Errorf("--conf: %w", err)
	case named == "" && settings.Policy == "":
		return settings, []alloc.Policy{alloc.PyTorch, alloc.Paged}, nil
	case named == "":
	case named != alloc.PyTorch && named != alloc.Paged:
		return settings, nil, fmt.Errorf("--policy is %q, and must be pytorch or paged", policy)
	case settings.Policy != "" && settings.Policy != named:
		return settings, nil, fmt.Errorf("--policy is %s, and --conf says %s", named, settings.Policy)
	default:
		settings.Policy = named
	}
	return settings, []alloc.Policy{settings.Policy}, nil
}

func replayDevice(ctx context.Context, d *snapshot.Device, policies []alloc.Policy, options replay.Options) (replayed, error) {
	trace, err := replay.NewTrace(d)
	if err != nil {
		return replayed{}, err
	}
	r := replayed{Device: d.Index, PeakRequested: trace.PeakRequested()}
	for _, options.Settings.Policy = range policies {
		result, err := trace.Replay(ctx, options)
		if err != nil {
			return r, err
		}
		r.Policies = append(r.Policies, result)
	}
	if len(policies) == 1 {
		r.Result, r.Policies = &r.Policies[0], nil
	}
	return r, nil
}

func (r *replayed) print(w io.Writer) {
	results := r.Policies
	if r.Result != nil {
		results = []replay.Result{*r.Result}
	}
	relative := func(size int) string {
		return fmt.Sprintf("%s (%.3f)", bytesize.Format(size), float64(size)/float64(max(r.PeakRequested, 1)))
	}
	fmt.Fprintf(w, "Device %d: at most %s is requested at once\n\n", r.Device, bytesize.Format(r.PeakRequested))
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, "POLICY\tPEAK RESERVED\tDRIVER CALLS\tRETRIES")
	if results[0].MinCapacity != nil {
		fmt.Fprint(table, "\tSMALLEST DEVICE")
	}
	for _, result := range results {
		fmt.Fprintf(table, "\n%s\t%s\t%d\t%d", result.Policy, relative(int(result.PeakReserved)), result.DriverCalls, result.Retries)
		if result.MinCapacity != nil {
			fmt.Fprintf(table, "\t%s", relative(*result.MinCapacity))
		}
	}
	fmt.Fprintln(table)
	_ = table.Flush() // main reports an output that fails
	for _, result := range results {
		if !result.Finished {
			fmt.Fprintf(w, "\nUnder %s it does not finish: %s does not fit at event %d.\n", result.Policy, bytesize.Format(result.FailedRequest), *result.FailedEvent)
		}
		if oom := result.OutOfMemory; oom != nil {
			fmt.Fprintf(w, "\nUnder %s the request for %s that failed %s.\n", result.Policy, bytesize.Format(oom.Request), describeFit(oom))
		}
	}
}

func describeFit(oom *replay.OutOfMemory) string {
	needs := "needs a device of " + bytesize.Format(oom.MinCapacity)
	switch {
	case oom.MinCapacity == 0:
		return "fits no device"
	case oom.Fits == nil:
		return needs
	case *oom.Fits:
		return fmt.Sprintf("would have fitted in %s, and %s", bytesize.Format(oom.Capacity), needs)
	}
	return fmt.Sprintf("would not have fitted in %s, and %s", bytesize.Format(oom.Capacity), needs)
}
