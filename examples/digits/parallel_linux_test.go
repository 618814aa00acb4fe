package main

import (
	"encoding/json"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	. "github.com/accel/accel/internal/testing/testenv"
)

// Each rank fails unless it ends with rank 0's weights.
func TestDataParallel(t *testing.T) {
	Sweep(t, "it builds the accel command, and trains on three ranks under each MPI")
	accel, want := filepath.Join(t.TempDir(), "accel"), trained(t, "--device=cpu", "--epochs=3")
	OK(t, exec.CommandContext(t.Context(), "go", "build", "-o", accel, "../../cmd/accel").Run())
	t.Setenv("ACCEL_TEST_CHILD", "1")
	for launcher, c := range map[string]struct{ mpirun, flag string }{"openmpi": {"mpirun.openmpi", "--graph"}, "mpich": {"mpiexec.hydra", "--seed=0"}} {
		t.Run(launcher, func(t *testing.T) {
			NeedPrograms(t, c.mpirun)
			job := exec.CommandContext(t.Context(), accel, "launch", "--launcher", launcher, "--backend=cpu", "-n", "3", "--", os.Args[0], "--json", "--epochs=3", c.flag)
			job.Stderr = t.Output()
			var got result
			OK(t, json.Unmarshal(Must(job.Output()), &got))
			if got.WorldSize != 3 || math.Abs(got.Loss-want.Loss) > 1e-3 {
				t.Errorf("got %+v, and alone %+v", got, want)
			}
		})
	}
}
