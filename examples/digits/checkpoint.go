package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strconv"

	"github.com/accel/accel/comm"
	"github.com/accel/accel/safetensors"
	"github.com/accel/accel/tensor"
)

const (
	checkpointFormat  = "accel.digits"
	checkpointVersion = "1"
)

// milestone is how far training has come.
type milestone struct {
	epochs int
	loss   float64 // over the last of them
}

// checkpoint is a safetensors file with all that a run needs to go on as if it had never
// stopped. With no file name it does nothing.
type checkpoint struct {
	file     string
	writes   bool              // every rank reads it, and one writes it
	epochs   int               // that the run is to reach
	settings map[string]string // that a resumed run must share
	tensors  map[string]*tensor.Tensor
}

func newCheckpoint(o options, ranks *comm.Group, training digits, state map[string]*tensor.Tensor) checkpoint {
	if o.checkpoint == "" {
		return checkpoint{}
	}
	settings := map[string]string{"seed": fmt.Sprint(o.seed), "precision": o.precision.String(), "digits": training.digest(), "ranks": fmt.Sprint(ranks.Size())}
	return checkpoint{o.checkpoint, ranks.Rank() == 0, o.epochs, settings, state}
}

// save replaces the file in one step, so a kill at any moment leaves a whole one.
func (c checkpoint) save(ctx context.Context, t *tensor.Scope, done milestone) {
	if !c.writes || t.Err() != nil {
		return
	}
	metadata := map[string]string{
		"format": checkpointFormat, "version": checkpointVersion,
		"epochs": fmt.Sprint(done.epochs), "loss": fmt.Sprint(done.loss),
	}
	maps.Copy(metadata, c.settings)
	t.Fail(safetensors.WriteFile(ctx, t.Stream(), c.file, safetensors.Contents{
		Tensors:  c.tensors,
		Bytes:    map[string][]byte{"generator": t.Stream().Device().Generator().State()},
		Metadata: metadata,
	}))
}

// resume restores the file, if there is one yet.
func (c checkpoint) resume(t *tensor.Scope) milestone {
	if c.file == "" || t.Err() != nil {
		return milestone{}
	}
	f, err := safetensors.Open(c.file)
	if err != nil {
		if !errors.Is(err, fs.ErrNotExist) {
			t.Fail(err)
		}
		return milestone{}
	}
	defer f.Close() //nolint:errcheck // it was only read

	done, err := c.check(f.Metadata())
	if err != nil {
		t.Fail(fmt.Errorf("cannot resume from %s: %w", c.file, err))
		return milestone{}
	}
	for name, x := range c.tensors {
		t.Fail(f.ReadInto(t.Stream(), name, x))
	}
	state, err := f.Bytes("generator")
	t.Fail(err)
	t.Fail(t.Stream().Device().Generator().SetState(state))
	return done
}

// check refuses a file that is not from this very run, which saving would destroy.
func (c checkpoint) check(metadata map[string]string) (milestone, error) {
	epochs, badEpochs := strconv.Atoi(metadata["epochs"])
	loss, badLoss := strconv.ParseFloat(metadata["loss"], 64)
	switch {
	case metadata["format"] == checkpointFormat && metadata["version"] != checkpointVersion:
		return milestone{}, fmt.Errorf("its version is %q, and this program reads %s", metadata["version"], checkpointVersion)
	case metadata["format"] != checkpointFormat || badEpochs != nil || badLoss != nil || epochs < 1:
		return milestone{}, errors.New("it is not a checkpoint of this program")
	case epochs > c.epochs:
		return milestone{}, fmt.Errorf("it has trained for %d epochs, and --epochs is %d", epochs, c.epochs)
	}
	for _, name := range slices.Sorted(maps.Keys(c.settings)) {
		if metadata[name] != c.settings[name] {
			return milestone{}, fmt.Errorf("it has %s %q, and this run has %q", name, metadata[name], c.settings[name])
		}
	}
	return milestone{epochs, loss}, nil
}
