package main

import (
	"math"
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/examples/montecarlo/kernels"
	. "github.com/accel/accel/internal/testing/testenv"
)

func TestPricesThatAreKnown(t *testing.T) {
	dev := Must(accel.OpenDevice("cpu"))
	dev.Generator().ManualSeed(1)
	for want, option := range map[float64]kernels.Option{
		10.4506: {Spot: 100, Strike: 100, Rate: 0.05, Volatility: 0.2, Years: 1, Dates: 1}, // by Black and Scholes
		90:      {Spot: 100, Strike: 10, Volatility: 0.2, Years: 1, Dates: 13},             // the mean price stays the spot
	} {
		got, standardError, err := price(t.Context(), dev.DefaultStream(), option, 100_000)
		if err != nil || standardError > 0.06 || math.Abs(got-want) > 4*standardError {
			t.Errorf("%+v is worth %v, give or take %v, want %v: %v", option, got, standardError, want, err)
		}
	}
}
