// Digits trains a small network to read hand-written digits, on whichever device accel
// finds. Read network.go for the model and its backward pass, step.go for a step, and train.go
// for the loop.
//
// The built-in digits are by E. Alpaydin and C. Kaynak (UCI, 1998, CC BY 4.0).
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"

	"github.com/spf13/cobra"

	_ "github.com/accel/accel/backend/all"
	"github.com/accel/accel/comm"
	_ "github.com/accel/accel/comm/ccl"
	_ "github.com/accel/accel/comm/mpi"
	"github.com/accel/accel/dtype"
)

type options struct {
	device, train, test  string
	snapshot, checkpoint string
	precision            dtype.DType
	epochs               int
	seed                 uint64
	graph, json          bool
}

type result struct {
	Device         string  `json:"device"`
	Accuracy       float64 `json:"accuracy"` // on the test digits
	Loss           float64 `json:"loss"`     // over the last epoch
	StepsPerSecond float64 `json:"steps_per_second"`
	WorldSize      int     `json:"world_size,omitempty"` // under a launcher
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := command().ExecuteContext(ctx)
	stop()
	if err != nil {
		os.Exit(1)
	}
}

func command() *cobra.Command {
	o := options{precision: dtype.F32}
	cmd := &cobra.Command{
		Use:          "digits",
		Short:        "Train a 64-256-256-10 network to read hand-written digits",
		Args:         cobra.NoArgs,
		SilenceUsage: true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			for _, name := range []string{"train", "test", "snapshot", "checkpoint"} {
				if err := checkFileFlag(cmd, name); err != nil {
					return err
				}
			}
			return run(cmd.Context(), o, cmd.OutOrStdout())
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&o.device, "device", "", "the `device` to train on, such as cpu or sim:1 (default: the best one)")
	flags.IntVar(&o.epochs, "epochs", 30, "passes over the training digits")
	flags.Uint64Var(&o.seed, "seed", 0, "seed of the first weights and of the order of the digits")
	flags.StringVar(&o.train, "train", "", "CSV `file` of training digits: 64 pixels from 0 to 16, then the digit")
	flags.StringVar(&o.test, "test", "", "CSV `file` of test digits (default: a fifth of the built-in ones)")
	flags.StringVar(&o.snapshot, "snapshot", "", "save a memory snapshot to this `file`, for accel mem and PyTorch's tools")
	flags.StringVar(&o.checkpoint, "checkpoint", "", "save to this `file` after each epoch, and go on from it if it is there")
	flags.BoolVar(&o.graph, "graph", false, "capture the step as a fused graph, and replay that")
	flags.Func("amp", "train in mixed precision, with matrix products in this `type`: bf16 or f16", func(name string) error {
		o.precision = map[string]dtype.DType{"bf16": dtype.BF16, "f16": dtype.F16}[name]
		if o.precision == 0 {
			return errors.New("it must be bf16 or f16")
		}
		return nil
	})
	flags.BoolVar(&o.json, "json", false, "print only the result, as JSON")
	cmd.MarkFlagsRequiredTogether("train", "test")
	return cmd
}

// checkFileFlag finds a missing folder before the training rather than after it.
func checkFileFlag(cmd *cobra.Command, name string) error {
	flag := cmd.Flag(name)
	if !flag.Changed {
		return nil
	}
	if flag.Value.String() == "" {
		return fmt.Errorf("--%s needs the name of a file", name)
	}
	if _, err := os.Stat(filepath.Dir(flag.Value.String())); err != nil {
		return fmt.Errorf("--%s: %w", name, err)
	}
	return nil
}

func run(ctx context.Context, o options, stdout io.Writer) error {
	if o.epochs < 1 {
		return fmt.Errorf("--epochs is %d, and must be at least 1", o.epochs)
	}
	training, testing, err := loadDigits(o.train, o.test)
	if err != nil {
		return err
	}
	dev, err := comm.OpenDevice(o.device) // under a launcher, this rank's own
	if err != nil {
		return err
	}
	ranks, err := comm.Join(ctx, comm.Options{Device: dev})
	if err != nil {
		return err
	}
	if ranks.Rank() > 0 {
		stdout, o.snapshot = io.Discard, ""
	}
	dev.Generator().ManualSeed(o.seed)

	recorder, err := recordMemory(dev, o.snapshot)
	if err != nil {
		return err
	}
	defer recorder.stop()

	out := stdout
	if o.json {
		out = io.Discard
	}
	fmt.Fprintf(out, "Training on %d digits on %s (%s)\n", training.len(), dev, dev.Properties().Name)
	r, err := train(ctx, ranks, training, testing, o, func(epoch int, loss float64) {
		fmt.Fprintf(out, "epoch %*d/%d  loss %.4f\n", len(fmt.Sprint(o.epochs)), epoch, o.epochs, loss)
	}, recorder.save)
	if err == nil {
		err = ranks.Leave(ctx)
	}
	err = errors.Join(err, recorder.err)
	if errors.Is(err, context.Canceled) {
		return errors.New("interrupted")
	} else if err != nil {
		return err
	}
	if ranks.Size() > 1 || os.Getenv("WORLD_SIZE") != "" {
		r.WorldSize = ranks.Size()
	}
	if o.json {
		return json.NewEncoder(stdout).Encode(r)
	}

	memory := dev.MemoryStats()
	fmt.Fprintf(out, "\nAccuracy  %.1f%% on %d unseen digits\n", 100*r.Accuracy, testing.len())
	fmt.Fprintf(out, "Speed     %.0f steps a second\n", r.StepsPerSecond)
	fmt.Fprintf(out, "Memory    %.2f MiB in use at the peak, of %.2f MiB reserved; %d allocations took %d from the driver\n",
		float64(memory.AllocatedBytes.All.Peak)/(1<<20), float64(memory.ReservedBytes.All.Peak)/(1<<20),
		memory.Allocation.All.Allocated, memory.DeviceAllocs)
	return nil
}
