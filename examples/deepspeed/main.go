// Deepspeed is a DeepSpeed training script in accel's terms; comments give the calls that each part replaces.
// It fails unless the loss falls, and a run resumed from a checkpoint ends as the unbroken run does.
package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"

	"github.com/accel/accel"
	_ "github.com/accel/accel/backend/all"
)

const (
	seed   = 42
	epochs = 4 // before the checkpoint, and again after it
)

func main() {
	if err := run(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, "deepspeed:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) (err error) {
	a, err := accel.DefaultAccelerator() // get_accelerator
	if err != nil {
		return err
	}
	dev, err := a.Device(0)
	if err != nil {
		return err
	}
	accel.SetDevice(dev)                          // set_device
	if err := a.ManualSeedAll(seed); err != nil { // manual_seed_all
		return err
	}
	dev.ResetPeakMemoryStats() // reset_peak_memory_stats

	folder, err := os.MkdirTemp("", "training")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(folder)) }()
	if err := trainAndResume(ctx, dev, filepath.Join(folder, "checkpoint.safetensors")); err != nil {
		return err
	}

	allocated := dev.MemoryStats().AllocatedBytes.All // memory_allocated, max_memory_allocated
	fmt.Printf("peak memory on %v: %d bytes\n", dev, allocated.Peak)
	if allocated.Current != 0 {
		return fmt.Errorf("%d bytes were never freed", allocated.Current)
	}
	return nil
}

func trainAndResume(ctx context.Context, dev *accel.Device, checkpoint string) error {
	data, err := newLoader(ctx, dev)
	if err != nil {
		return err
	}
	defer data.close()

	unbroken, err := newTrainer(dev.DefaultStream())
	if err != nil {
		return err
	}
	defer unbroken.close()
	first, _, err := unbroken.train(ctx, data)
	if err != nil {
		return err
	}
	if err := unbroken.save(ctx, checkpoint); err != nil {
		return err
	}
	_, last, err := unbroken.train(ctx, data)
	if err != nil {
		return err
	}

	resumed, err := newTrainer(dev.DefaultStream())
	if err != nil {
		return err
	}
	defer resumed.close()
	if err := resumed.load(ctx, checkpoint); err != nil {
		return err
	}
	_, lastResumed, err := resumed.train(ctx, data)
	if err != nil {
		return err
	}

	if math.IsNaN(float64(last)) || last > first/2 {
		return fmt.Errorf("the loss did not halve: it went from %v to %v", first, last)
	}
	if lastResumed != last {
		return fmt.Errorf("the resumed run ended with a loss of %v, and the unbroken one with %v", lastResumed, last)
	}
	return nil
}
