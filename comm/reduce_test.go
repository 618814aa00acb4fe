package comm

import (
	"testing"

	"github.com/accel/accel/internal/dist/fabric"
	"github.com/accel/accel/internal/host/simd"
)

func TestReductionsFollowTheInstructionSetting(t *testing.T) {
	chosen := map[string]string{"": simd.Names()[0], "mmx": "generic"}
	for _, name := range simd.Names() {
		chosen[name] = name
	}
	for setting, want := range chosen {
		t.Setenv("ACCEL_CPU", setting)
		g := new(world).start(fabric.Local(1)[0])
		if got := g.link.reducer.loops.Name; got != want {
			t.Errorf("with ACCEL_CPU=%q a group reduces with %s, want %s", setting, got, want)
		}
	}
}
