package cuda

import (
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/internal/testing/backendtest"
	. "github.com/accel/accel/internal/testing/testenv"
)

func TestLimitsAreTheStandInsAttributes(t *testing.T) {
	a, _ := backendtest.OnStandIn(t, "cuda")
	Equal(t, Must(a.Device(0)).Limits(), accel.Limits{GroupSize: 1024, SharedMemory: 48 << 10, SubgroupSize: 32, Atomics32: true, Atomics64: true})
}
