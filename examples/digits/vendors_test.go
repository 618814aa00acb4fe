package main

import (
	"encoding/json"
	"math"
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/internal/testing/standin"
	. "github.com/accel/accel/internal/testing/testenv"
)

func TestOnTheStandInsAndAPlugin(t *testing.T) {
	Sweep(t, "it compiles every kernel of a training step for each backend")
	if Must(accel.DefaultAccelerator()).Name() != "cpu" {
		t.Skip("detection would choose this machine's GPU")
	}
	want := trained(t, "--device=cpu", "--epochs=1")
	for _, backend := range []string{"cuda", "hip", "mlu", "mtia"} {
		t.Run(backend, func(t *testing.T) {
			if backend == "mtia" {
				t.Setenv("ACCEL_PLUGINS", standin.Plugin(t, backend))
			} else {
				standin.Install(t, backend)
			}
			child := asProcess(t, "--epochs=1", "--graph", "--json") // detection must choose it
			child.Stderr = t.Output()
			var got result
			OK(t, json.Unmarshal(Must(child.Output()), &got))
			if got.Device != backend+":0" || math.Abs(got.Loss-want.Loss) > 1e-3 || math.Abs(got.Accuracy-want.Accuracy) > 0.01 {
				t.Errorf("got %+v, and on the CPU %+v", got, want)
			}
		})
	}
}
