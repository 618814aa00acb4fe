package main

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/accel/accel/internal/dist/launch"
)

// deepSpeedSpellings are its names for our flags, once underscores are dashes.
var deepSpeedSpellings = map[string]string{"num-gpus": "num-devices", "num-accelerators": "num-devices", "enable-each-rank-log": "log-dir"}

func launchCommand() *cobra.Command {
	var o launch.Options
	cmd := &cobra.Command{
		Use:   "launch [flags] -- PROGRAM [ARG...]",
		Short: "Start a program once for each device, on this machine or several",
		Long:  "Start a program once for each device, on this machine or several. DeepSpeed's spellings, such as --num_gpus, are taken too.",
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	flags.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		name = strings.ReplaceAll(name, "_", "-")
		if ours, ok := deepSpeedSpellings[name]; ok {
			name = ours
		}
		return pflag.NormalizedName(name)
	})
	flags.IntVarP(&o.Ranks, "ranks", "n", 0, "how many ranks to start, on the first slots (default: one for each)")
	flags.StringVar(&o.Backend, "backend", "", "the `backend` whose devices the slots are (default: the best one)")
	flags.StringVarP(&o.Hostfile, "hostfile", "H", "", "a `file` with a line such as \"host slots=8\" for each machine")
	flags.StringVarP(&o.Include, "include", "i", "", "the only `slots` to use, such as a@b:0,2")
	flags.StringVarP(&o.Exclude, "exclude", "e", "", "`slots` not to use")
	flags.IntVar(&o.Nodes, "num-nodes", 0, "use the first so many hosts")
	flags.IntVar(&o.Devices, "num-devices", 0, "use the first so many slots of each")
	flags.StringVar(&o.MasterAddr, "master-addr", "", "the `address` for MASTER_ADDR (default: the first host)")
	flags.IntVar(&o.MasterPort, "master-port", 29500, "the `port` for MASTER_PORT")
	flags.StringVar(&o.Launcher, "launcher", "auto", "what starts the ranks: "+strings.Join(launch.Launchers, ", "))
	flags.BoolVar(&o.Prefix, "prefix", false, "put its rank before each line of output")
	flags.StringVar(&o.LogDir, "log-dir", "", "keep each rank's output in a file in this `folder`")
	flags.DurationVar(&o.Grace, "grace", 10*time.Second, "how long a rank has to end when the job is stopped")
	flags.BoolVar(&o.DryRun, "dry-run", false, "print the ranks and their variables, and start nothing")
	flags.Bool("no-local-rank", false, "does nothing: no argument is ever added")
	asJSON := addJSONFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, command []string) error {
		if err := checkLaunchFlags(flags, &o); err != nil {
			return err
		} else if len(command) == 0 && !o.DryRun {
			return errors.New("there is no program to start; see 'accel launch --help'")
		} else if *asJSON && !o.DryRun {
			return errors.New("--json is for --dry-run; put the program's own flags after its name")
		}
		job, err := launch.NewJob(o, command, func(notice string) { fmt.Fprintln(cmd.ErrOrStderr(), "accel:", notice) })
		switch {
		case err != nil:
			return err
		case *asJSON:
			return printJSON(cmd.OutOrStdout(), job.Ranks())
		case o.DryRun:
			printRanks(cmd.OutOrStdout(), job.Ranks())
			return nil
		}
		return job.Run(cmd.Context(), o.Launcher)
	}
	return cmd
}

// checkLaunchFlags refuses a value that would pass for the flag's absence, as an unset variable of a script gives.
func checkLaunchFlags(flags *pflag.FlagSet, o *launch.Options) (err error) {
	flags.Visit(func(f *pflag.Flag) {
		if value := f.Value.String(); value == "" || value == "0" {
			err = fmt.Errorf("--%s is %q, which chooses nothing", f.Name, value)
		}
	})
	for _, count := range []*int{&o.Nodes, &o.Devices} {
		if *count == -1 { // DeepSpeed's "all"
			*count = 0
		}
	}
	return err
}

func printRanks(w io.Writer, ranks []launch.Rank) {
	for _, r := range ranks {
		fmt.Fprintf(w, "rank %d on %s\n", r.Rank, r.Host)
		for _, name := range slices.Sorted(maps.Keys(r.Env)) {
			fmt.Fprintf(w, "  %s=%q\n", name, r.Env[name])
		}
	}
}

func supervisorCommand() *cobra.Command {
	return &cobra.Command{Use: launch.SupervisorCommand, Hidden: true, Run: func(*cobra.Command, []string) { os.Exit(launch.Supervise()) }}
}
