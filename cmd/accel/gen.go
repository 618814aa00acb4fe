package main

import (
	"github.com/spf13/cobra"

	"github.com/accel/accel/internal/codegen"
)

func genCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "gen [DIR...]",
		Short: "Generate the launchable form of a package's kernels",
		Long: "Check the functions marked //accel:elementwise or //accel:group in each directory's package\n" +
			"(by default the current one), and write " + codegen.OutputName + " beside them.",
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
		RunE: func(_ *cobra.Command, dirs []string) error {
			if len(dirs) == 0 {
				dirs = []string{"."}
			}
			for _, dir := range dirs {
				if err := codegen.Write(dir, codegen.Options{}); err != nil {
					return err
				}
			}
			return nil
		},
	}
}
