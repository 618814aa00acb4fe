package accel_test

import (
	"fmt"
	"math"
	"strconv"
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/internal/testing/golden"
	. "github.com/accel/accel/internal/testing/testenv"
)

func TestGoldenDeviceNames(t *testing.T) {
	for _, c := range golden.Cases[struct {
		Input, Type, Quirk string
		OK                 bool
		Index              *int
	}](t, "device.json") {
		name, err := accel.ParseDeviceName(c.Input)
		if !c.OK {
			Fails(t, err, accel.ErrInvalid, strconv.Quote(c.Input))
			continue
		}
		OK(t, err)
		Equal(t, name.Backend, c.Type)
		Equal(t, name.String(), c.Input) // where PyTorch wraps the index, accel must not
		if c.Quirk == "" && c.Index != nil {
			Equal(t, name.Index, *c.Index)
		}
	}
}

type goldenDraw struct {
	Op, DType string
	N         int
	Low       int64 `json:",string"`
	High      int64 `json:",string"`
	Bits      []golden.Float
	Values    []string
}

func TestGoldenHostGenerator(t *testing.T) {
	for _, c := range golden.Cases[struct {
		Seed  uint64 `json:",string"`
		Skip  int    `json:"skip_u32"`
		Calls []goldenDraw
	}](t, "rng.json") {
		g := accel.NewHostGenerator(c.Seed)
		for range c.Skip {
			g.Uint32()
		}
		for _, call := range c.Calls {
			// Each call is made on a copy, so that the saved state is tested too.
			state := g.State()
			g = accel.NewHostGenerator(0)
			OK(t, g.SetState(state))
			Equal(t, g.InitialSeed(), c.Seed)
			checkDraw(t, g, call)
		}
	}
}

func checkDraw(t *testing.T, g *accel.HostGenerator, call goldenDraw) {
	integers, wide, narrow := make([]int64, call.N), make([]float64, call.N), make([]float32, call.N)
	tolerance := 0.0
	switch call.Op + " " + call.DType {
	case "randint ":
		OK(t, g.Integers(integers, call.Low, call.High))
	case "randperm ":
		OK(t, g.Permutation(integers))
	case "rand float32":
		OK(t, g.Uniform32(narrow, 0, 1))
	case "rand float64":
		OK(t, g.Uniform64(wide, 0, 1))
	case "randn float32":
		tolerance = 2e-6
		OK(t, g.Normal32(narrow, 0, 1))
	case "randn float64":
		tolerance = 1e-14
		OK(t, g.Normal64(wide, 0, 1))
	default:
		t.Fatalf("unknown call %+v", call)
	}
	Equal(t, len(call.Bits)+len(call.Values), call.N)
	if call.Values != nil {
		Equal(t, fmt.Sprint(integers), fmt.Sprint(call.Values))
	}
	for i, want := range call.Bits {
		if got := wide[i] + float64(narrow[i]); !(math.Abs(got-float64(want)) <= tolerance) {
			t.Fatalf("%s of %d %s, element %d: got %v, want %v", call.Op, call.N, call.DType, i, got, want)
		}
	}
}
