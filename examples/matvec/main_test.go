package main

import (
	"testing"

	"github.com/accel/accel"
	. "github.com/accel/accel/internal/testing/testenv"
)

// Rounding to 1/127 of a block's largest number, which is about 2.3, costs each operand about 0.5%.
func TestTheErrorIsThatOfRounding(t *testing.T) {
	for _, name := range []string{"cpu", "sim"} {
		dev := Must(accel.OpenDevice(name))
		dev.Generator().ManualSeed(1)
		if got := Must(compare(t.Context(), dev.DefaultStream(), 301, 320)); got < 0.005 || got > 0.01 {
			t.Errorf("on %s the relative error is %v", dev, got)
		}
	}
}
