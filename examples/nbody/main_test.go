package main

import (
	"strings"
	"testing"

	"github.com/accel/accel"
)

// The program checks its own results.
func TestRun(t *testing.T) {
	if err := run(t.Context()); err != nil {
		t.Fatal(err)
	}
}

func TestAnErrorNamesTheCallerOfALaunchFunction(t *testing.T) {
	var none accel.Typed[float32]
	if err := LaunchAdvance((*accel.Stream)(nil), nil, none, none, 1); err == nil || !strings.Contains(err.Error(), "nbody/main_test.go") {
		t.Errorf("got the error %v", err)
	}
}
