package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/accel/accel"
	"github.com/accel/accel/driver/drivertest"
)

type checkReport struct {
	Device  string              `json:"device"`
	Passed  int                 `json:"passed"`
	Failed  int                 `json:"failed"`
	Skipped int                 `json:"skipped"`
	Cases   []drivertest.Result `json:"cases"`
}

func (r *checkReport) add(result drivertest.Result) {
	r.Cases = append(r.Cases, result)
	switch result.Status {
	case drivertest.Passed:
		r.Passed++
	case drivertest.Failed:
		r.Failed++
	case drivertest.Skipped:
		r.Skipped++
	}
}

func checkCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "check", Short: "Run the conformance suite on a device", Args: cobra.NoArgs}
	device := addDeviceFlag(cmd)
	asJSON := addJSONFlag(cmd)
	compileBackend := cmd.Flags().String("compile-backend", "", "how kernels are compiled, such as ptx (default: as the device would)")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		dev, err := accel.OpenDevice(*device)
		if err == nil && *compileBackend != "" {
			err = dev.Accelerator().SetCompileBackend(*compileBackend)
		}
		if err != nil {
			return err
		}
		out := cmd.OutOrStdout()
		r := checkReport{Device: dev.String()}
		for result := range drivertest.Check(cmd.Context(), dev) {
			r.add(result)
			switch {
			case *asJSON:
			case result.Detail == "":
				fmt.Fprintf(out, "%-7s  %s\n", result.Status, result.Name)
			default:
				fmt.Fprintf(out, "%-7s  %s: %s\n", result.Status, result.Name, result.Detail)
			}
		}
		if err := cmd.Context().Err(); err != nil {
			return fmt.Errorf("the check was interrupted: %w", err)
		}
		if *asJSON {
			err = printJSON(out, r)
		} else {
			_, err = fmt.Fprintf(out, "\n%s: %d passed, %d failed, %d skipped\n", dev, r.Passed, r.Failed, r.Skipped)
		}
		if err == nil && r.Failed > 0 {
			err = fmt.Errorf("%s failed %d of %d cases", dev, r.Failed, len(r.Cases))
		}
		return err
	}
	return cmd
}
