package released

import (
	"bytes"
	"encoding/json"
	"flag"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/optim"
	"github.com/accel/accel/snapshot"
	"github.com/accel/accel/tensor"
)

var addRelease = flag.String("add-release", "", "first write today's files into this new folder of testdata")

// eachRelease opens every release's copy of a file, which save would write today.
func eachRelease(t *testing.T, name string, save func(io.Writer) error, open func(*testing.T, []byte)) {
	if *addRelease != "" {
		OK(t, os.MkdirAll(filepath.Join("testdata", *addRelease), 0o777))
		f := Must(os.OpenFile(filepath.Join("testdata", *addRelease, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666))
		OK(t, save(f))
		OK(t, f.Close())
	}
	for _, release := range Must(os.ReadDir("testdata")) {
		t.Run(release.Name()+"/"+name, func(t *testing.T) {
			open(t, Must(os.ReadFile(filepath.Join("testdata", release.Name(), name))))
		})
	}
}

func onCPU(t *testing.T, f func(s *tensor.Scope)) {
	OK(t, tensor.Do(Must(accel.OpenDevice("cpu")).DefaultStream(), f))
}

func values(t *testing.T, s *tensor.Scope, x *tensor.Tensor) []float64 {
	return Must(tensor.Read[float64](t.Context(), s.Stream(), s.Cast(x, dtype.F64)))
}

func TestOptimizersGoOnFromTheirState(t *testing.T) {
	amsgrad, momentum := optim.Adam(0.1), optim.SGD(0.1)
	amsgrad.AMSGrad, momentum.Momentum = true, 0.9
	for name, config := range map[string]optim.Config{"adamw": optim.AdamW(0.1), "amsgrad": amsgrad, "adagrad": optim.Adagrad(0.1), "momentum": momentum} {
		onCPU(t, func(s *tensor.Scope) {
			grads := func(step float64) []*tensor.Tensor {
				return []*tensor.Tensor{s.Arange(dtype.F32, -step, 0.75, 6).Reshape(2, 3), s.Arange(dtype.BF16, 1, -step, 3)}
			}
			unbroken := grads(0)
			o := Must(optim.New(s.Stream(), unbroken, config))
			defer o.Free()
			OK(t, o.SetLR(0.25))
			for step := range 3 {
				o.Step(s, grads(float64(3-step)))
			}
			var saved bytes.Buffer
			OK(t, o.Save(t.Context(), s.Stream(), &saved))
			atSave := []*tensor.Tensor{s.Clone(unbroken[0]), s.Clone(unbroken[1])}
			o.Step(s, grads(0.5))

			eachRelease(t, name+".safetensors", func(w io.Writer) error { return ErrorOf(saved.WriteTo(w)) }, func(t *testing.T, file []byte) {
				params := []*tensor.Tensor{s.Clone(atSave[0]), s.Clone(atSave[1])}
				resumed := Must(optim.New(s.Stream(), params, config))
				defer resumed.Free()
				OK(t, resumed.Load(s.Stream(), bytes.NewReader(file)))
				resumed.Step(s, grads(0.5))
				for i := range params {
					Near(t, values(t, s, params[i]), values(t, s, unbroken[i]), fraction, margin, "a parameter")
				}
				for name, x := range o.Tensors() {
					Near(t, values(t, s, resumed.Tensors()[name]), values(t, s, x), fraction, margin, name)
				}
			})
		})
	}
}

func TestAScalerGoesOnFromItsState(t *testing.T) {
	onCPU(t, func(s *tensor.Scope) {
		params := []*tensor.Tensor{s.Zeros(dtype.F32, 1)}
		o := Must(optim.New(s.Stream(), params, optim.SGD(1)))
		defer o.Free()
		round := func(c *optim.Scaler) float64 {
			c.Step(s, o, []*tensor.Tensor{s.Zeros(dtype.F32, 1)})
			c.Update(s)
			return values(t, s, c.Scale())[0]
		}
		eachRelease(t, "scaler.json", func(w io.Writer) error {
			c := Must(optim.NewScaler(s.Stream(), optim.ScalerConfig{InitialScale: 32, GrowthFactor: 4, BackoffFactor: 0.25, GrowthInterval: 3}))
			defer c.Free()
			round(c)
			return c.Save(t.Context(), s.Stream(), w)
		}, func(t *testing.T, file []byte) {
			c := Must(optim.NewScaler(s.Stream(), optim.Scaling()))
			defer c.Free()
			OK(t, c.Load(s.Stream(), bytes.NewReader(file)))
			Near(t, []float64{round(c), round(c)}, []float64{32, 128}, fraction, margin, "the scales")
		})
	})
}

// draws is the states of two generators, and what each gave next.
type draws struct {
	DeviceState, HostState []byte
	Uniform, Normal        []float64
	Integers, Permutation  []float64
	HostNormal             [3]float64
	HostWord               uint32
}

func drawFrom(t *testing.T, deviceState, hostState []byte) draws {
	d, device, host := draws{DeviceState: deviceState, HostState: hostState}, accel.NewGenerator(0), accel.NewHostGenerator(0)
	OK(t, device.SetState(deviceState))
	OK(t, host.SetState(hostState))
	onCPU(t, func(s *tensor.Scope) {
		s.UseGenerator(device)
		d.Uniform, d.Normal = values(t, s, s.Uniform(s.Empty(dtype.F32, 5), 0, 1)), values(t, s, s.Normal(s.Empty(dtype.F32, 5), 0, 1))
		d.Integers, d.Permutation = values(t, s, s.Integers(s.Empty(dtype.I64, 5), 0, 1000)), values(t, s, s.Permutation(9))
	})
	OK(t, host.Normal64(d.HostNormal[:], 0, 1))
	d.HostWord = host.Uint32()
	return d
}

func TestGeneratorsGoOnFromTheirStates(t *testing.T) {
	eachRelease(t, "generators.json", func(w io.Writer) error {
		device, host := accel.NewGenerator(42), accel.NewHostGenerator(42)
		device.Advance(1 << 33)
		OK(t, host.Normal64(make([]float64, 1), 0, 1)) // which leaves a second one in the state
		return json.NewEncoder(w).Encode(drawFrom(t, device.State(), host.State()))
	}, func(t *testing.T, file []byte) {
		var stored draws
		OK(t, json.Unmarshal(file, &stored))
		drawn := drawFrom(t, stored.DeviceState, stored.HostState)
		Near(t, drawn, stored, fraction, margin, "the draws")
		if !slices.Equal(drawn.Uniform, stored.Uniform) {
			t.Errorf("the uniform draws are %v, and must be exactly %v", drawn.Uniform, stored.Uniform)
		}
	})
}

func TestSnapshotsOpenWhole(t *testing.T) {
	const base, mib = 1 << 40, 1 << 20
	stack := &snapshot.Stack{Frames: []*snapshot.Frame{{Function: "main.train", File: "train.go", Line: 12}}}
	want := &snapshot.Snapshot{
		Backend:     "cpu",
		Settings:    snapshot.Settings{Conf: "max_split_size_mb:128", Policy: "pytorch", MaxSplitBytes: 128 * mib},
		Annotations: []snapshot.Annotation{{Name: "step", UnixMicros: 5}},
		Devices: []snapshot.Device{{
			TotalBytes: 64 * mib, LimitBytes: 32 * mib, DroppedEvents: 3,
			Segments: []snapshot.Segment{{
				Address: base, Size: 2 * mib, Stream: 1, Pool: snapshot.PoolID{0, 2}, Small: true, Stack: stack,
				Blocks: []snapshot.Block{
					{Address: base, Size: 512, Requested: 100, State: snapshot.Allocated, Stack: stack},
					{Address: base + 512, Size: 2*mib - 512},
				},
			}},
			Events: []snapshot.Event{
				{Action: snapshot.SegmentAlloc, Address: base, Size: 2 * mib, Stream: 1, UnixMicros: 6, Stack: stack},
				{Action: snapshot.Alloc, Address: base, Size: 100, Stream: 1, UnixMicros: 7, Stack: stack},
				{Action: snapshot.OutOfMemory, Size: 40 * mib, UnixMicros: 8, Stack: stack, Detail: &snapshot.Detail{DeviceFree: 62 * mib, UserMetadata: "epoch 1"}},
			},
		}},
	}
	eachRelease(t, "snapshot.pickle", want.Write, func(t *testing.T, file []byte) {
		Near(t, Must(snapshot.Read(bytes.NewReader(file))), want, fraction, margin, "the snapshot")
	})
}
