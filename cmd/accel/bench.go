package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/accel/accel"
	"github.com/accel/accel/cmd/accel/internal/bench"
)

func benchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "bench [NAME...]",
		Short: "Time operations and training steps on a device",
		Long: "Time the named benchmarks, or all of them. Each figure is a median after warm-up, and includes\n" +
			"the wait for the device. A name such as matmul stands for all that begin with it.",
		ValidArgs: bench.Names(),
	}
	device := addDeviceFlag(cmd)
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		chosen, err := bench.Select(names)
		if err != nil {
			return err
		}
		dev, err := accel.OpenDevice(*device)
		if err != nil {
			return err
		}
		var results []bench.Result
		for _, b := range chosen {
			result, err := b.Run(cmd.Context(), dev)
			if err != nil {
				return err
			}
			results = append(results, result)
			if !*asJSON {
				fmt.Fprintf(cmd.OutOrStdout(), "%-18s %10.2f %s\n", result.Name, result.Value, result.Unit)
			}
		}
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), results)
		}
		return nil
	}
	return cmd
}
