package optim

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/accel/accel"
	"github.com/accel/accel/tensor"
)

const (
	scalerFormat  = "accel.scaler"
	scalerVersion = 1
	maxScalerSize = 64 << 10
)

// savedScaler has the keys of PyTorch's state_dict, which lacks the first two. A disabled
// scaler has no others.
type savedScaler struct {
	Format  string `json:"format"`
	Version int    `json:"version"`

	Scale          *float64 `json:"scale,omitempty"`
	GrowthFactor   float64  `json:"growth_factor,omitempty"`
	BackoffFactor  float64  `json:"backoff_factor,omitempty"`
	GrowthInterval int      `json:"growth_interval,omitempty"`
	GrowthTracker  *int     `json:"_growth_tracker,omitempty"`
}

// Save waits for the updates queued so far, and writes the scale, the count of steps towards its
// growth, and the settings, as one JSON object.
func (c *Scaler) Save(ctx context.Context, s *accel.Stream, w io.Writer) error {
	return failure("Scaler.Save", s, c.save(ctx, s, w))
}

func (c *Scaler) save(ctx context.Context, s *accel.Stream, w io.Writer) error {
	if err := c.check(s); err != nil {
		return err
	}
	if w == nil {
		return invalid("the writer is nil")
	}
	saved := savedScaler{Format: scalerFormat, Version: scalerVersion}
	if !c.config.Disabled {
		scale, err := tensor.Item[float32](ctx, s, c.scale)
		if err != nil {
			return err
		}
		clean, err := tensor.Item[int32](ctx, s, c.clean)
		if err != nil {
			return err
		}
		saved.Scale, saved.GrowthTracker = new(float64(scale)), new(int(clean))
		saved.GrowthFactor, saved.BackoffFactor, saved.GrowthInterval = c.config.GrowthFactor, c.config.BackoffFactor, c.config.GrowthInterval
	}
	text, err := json.Marshal(saved)
	if err == nil {
		_, err = w.Write(text)
	}
	return err
}

// Load restores what [Scaler.Save] wrote, or PyTorch's state_dict as JSON. It reads no further than
// that, and changes nothing unless all of it is sound. A disabled scaler stays as it is.
func (c *Scaler) Load(s *accel.Stream, r io.Reader) error {
	return failure("Scaler.Load", s, c.load(s, r))
}

func (c *Scaler) load(s *accel.Stream, r io.Reader) error {
	if err := c.check(s); err != nil {
		return err
	}
	if r == nil {
		return invalid("the reader is nil")
	}
	saved, err := readScaler(r)
	switch {
	case err != nil || c.config.Disabled:
		return err
	case saved.Scale == nil || saved.GrowthTracker == nil:
		return invalid(`the state lacks "scale" or "_growth_tracker", as that of a disabled scaler does`)
	case *saved.GrowthTracker < 0 || *saved.GrowthTracker >= math.MaxInt32:
		return invalid(`"_growth_tracker" is %d, which is no count of steps`, *saved.GrowthTracker)
	}
	config := ScalerConfig{InitialScale: *saved.Scale, GrowthFactor: saved.GrowthFactor, BackoffFactor: saved.BackoffFactor, GrowthInterval: saved.GrowthInterval}
	if *saved.Scale == 0 { // backing off has no floor
		config.InitialScale = 1
	}
	if err := config.check(); err != nil {
		return err
	}
	err = tensor.Do(s, func(t *tensor.Scope) {
		t.Copy(c.scale, tensor.Scalar(*saved.Scale))
		t.Copy(c.clean, tensor.Scalar(*saved.GrowthTracker))
	})
	if err == nil {
		c.config = config
	}
	return err
}

func readScaler(r io.Reader) (saved savedScaler, err error) {
	source := &trickle{r: r, left: maxScalerSize}
	switch err := json.NewDecoder(source).Decode(&saved); {
	case source.err != nil && !errors.Is(source.err, io.EOF):
		return saved, fmt.Errorf("reading the saved state: %w", source.err)
	case errors.Is(source.err, io.EOF) && err != nil:
		return saved, invalid("the saved state is cut short")
	case saved.Format == scalerFormat && saved.Version != scalerVersion:
		return saved, invalid("the state has format version %d, and this release reads version %d", saved.Version, scalerVersion)
	case err != nil:
		return saved, invalid("this is not the saved state of a scaler: %v", err)
	case saved.Format != scalerFormat && saved.Format != "":
		return saved, invalid("this is not the saved state of a scaler: its format is %.40q", saved.Format)
	}
	return saved, nil
}

// trickle gives a byte at a time, so that a decoder takes none beyond its value.
type trickle struct {
	r    io.Reader
	left int
	err  error // of r
}

func (t *trickle) Read(p []byte) (n int, err error) {
	if t.left--; t.left < 0 {
		return 0, fmt.Errorf("it is longer than %d KiB", maxScalerSize>>10)
	}
	n, t.err = io.ReadFull(t.r, p[:min(len(p), 1)])
	return n, t.err
}
