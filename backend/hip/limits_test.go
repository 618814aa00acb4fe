package hip

import (
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/internal/testing/backendtest"
	. "github.com/accel/accel/internal/testing/testenv"
)

func TestLimitsAreTheStandInsAttributes(t *testing.T) {
	a, _ := backendtest.OnStandIn(t, "hip")
	Equal(t, Must(a.Device(0)).Limits(), accel.Limits{GroupSize: 1024, SharedMemory: 64 << 10, SubgroupSize: 64, Atomics32: true, Atomics64: true})
}
