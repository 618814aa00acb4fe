package main

import (
	"github.com/spf13/cobra"

	"github.com/accel/accel/internal/compiler/gen"
)

func genCommand() *cobra.Command {
	var check bool
	cmd := &cobra.Command{
		Use:   "gen [DIR...]",
		Short: "Generate the launchable form of a package's kernels",
		Long: "Check the functions marked //accel:elementwise or //accel:group in each directory's package\n" +
			"(by default the current one), and write " + gen.OutputName + " beside them.",
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
		RunE: func(_ *cobra.Command, dirs []string) error {
			if len(dirs) == 0 {
				dirs = []string{"."}
			}
			act := gen.Write
			if check {
				act = gen.Check
			}
			for _, dir := range dirs {
				if err := act(dir, gen.Options{}); err != nil {
					return err
				}
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&check, "check", false, "write nothing, and fail if the generated file is out of date")
	return cmd
}
