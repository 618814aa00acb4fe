package rankenv

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/accel/accel/internal/testing/testenv"
)

func TestWhatALauncherOffers(t *testing.T) {
	const (
		srun     = " SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=2"
		torchrun = " MASTER_ADDR=a MASTER_PORT=7 TORCHELASTIC_RUN_ID=none TORCHELASTIC_USE_AGENT_STORE=True"
	)
	for variables, want := range map[string]string{
		srun:                  "MPI false, store , served false",
		srun + " PMIX_RANK=1": "MPI true, store , served false",
		"RANK=1 WORLD_SIZE=2 MASTER_ADDR=::1 MASTER_PORT=7": "MPI false, store [::1]:7, served false",
		"RANK=1 WORLD_SIZE=2" + torchrun:                    "MPI false, store a:7, served true",
		"RANK=1 WORLD_SIZE=2 PMIX_RANK=1" + srun + torchrun: "MPI true, store a:7, served true",
		"RANK=3 WORLD_SIZE=4 PMIX_RANK=1" + srun + torchrun: "MPI false, store a:7, served true",
	} {
		environment := map[string]string{}
		for entry := range strings.FieldsSeq(variables) {
			name, value, _ := strings.Cut(entry, "=")
			environment[name] = value
		}
		p := Must(Read(func(name string) string { return environment[name] }))
		Equal(t, fmt.Sprintf("MPI %v, store %s, served %v", p.CanStartMPI, p.Store, p.LauncherServesStore), want, variables)
	}
}
