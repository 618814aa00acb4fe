package mlu

import (
	"math"
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/internal/testing/backendtest"
	. "github.com/accel/accel/internal/testing/testenv"
)

func TestLimitsAreTheStandInsAttributes(t *testing.T) {
	a, _ := backendtest.OnStandIn(t, "mlu")
	Equal(t, Must(a.Device(0)).Limits(), accel.Limits{GroupSize: math.MaxInt32, SharedMemory: 512 << 10, SerialGroups: true, Atomics32: true, Atomics64: true})
}
