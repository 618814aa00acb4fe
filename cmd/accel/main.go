// Accel reports on, checks and times the machine's accelerators, and generates kernels.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/accel/accel"
	"github.com/accel/accel/internal/base/printable"
	"github.com/accel/accel/internal/dist/launch"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	context.AfterFunc(ctx, stop) // a second interrupt ends the process
	stdout := &checkedWriter{to: os.Stdout}
	root := rootCommand()
	root.SetOut(printable.Writer{To: stdout})
	root.SetErr(printable.Writer{To: os.Stderr})
	err := root.ExecuteContext(ctx)
	if err = cmp.Or(err, stdout.err); err != nil {
		fmt.Fprintln(root.ErrOrStderr(), "accel:", withoutSite(err))
		if failed, ok := errors.AsType[*launch.Failure](err); ok {
			os.Exit(failed.Status)
		}
		os.Exit(1)
	}
}

// withoutSite drops the call site, which here is in this command and of no use to its user.
func withoutSite(err error) string {
	if e, ok := errors.AsType[*accel.Error](err); ok {
		return strings.Replace(err.Error(), " at "+e.Site+":", ":", 1)
	}
	return err.Error()
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "accel",
		Short:         "Report on, check and time this machine's accelerators, and launch jobs on them",
		Version:       version(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see '%s --help'", err, cmd.CommandPath())
	})
	root.AddCommand(reportCommand(), probeCommand(), checkCommand(), benchCommand(), genCommand(), cacheCommand(), memCommand(), launchCommand(), supervisorCommand())

	// Cobra would answer a shell or a topic that it does not know with help, and status 0.
	root.InitDefaultCompletionCmd()
	root.InitDefaultHelpCmd()
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "completion":
			cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
		case "help":
			cmd.Args = func(_ *cobra.Command, topic []string) error {
				_, _, err := root.Find(topic)
				return err
			}
		}
	}
	return root
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

func addJSONFlag(cmd *cobra.Command) *bool { return cmd.Flags().Bool("json", false, "print JSON") }

func addDeviceFlag(cmd *cobra.Command) *string {
	name := cmd.Flags().String("device", "", "the `device`, such as cpu or sim:1 (default: the best one)")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("device", func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
		var names []string
		for _, a := range accel.Accelerators() {
			for index := range a.DeviceCount() {
				names = append(names, accel.DeviceName{Backend: a.Name(), Index: index}.String())
			}
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}))
	return name
}
