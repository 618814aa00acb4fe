package launch

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"github.com/accel/accel/internal/dist/rankenv"
)

// mpiPlugins are those of Slurm's with which each family of MPI can start, the best first.
var mpiPlugins = map[rankenv.Launcher][]string{rankenv.OpenMPI: {"pmix", "pmi2"}, rankenv.MPICH: {"pmi2", "pmix"}}

// findSrun chooses the plugin that suits the MPI in PATH. SLURM_MPI_TYPE overrides that, and with no MPI in PATH the
// site's default stands.
func findSrun(ctx context.Context) (starter, error) {
	path, err := exec.LookPath("srun")
	if err != nil {
		return starter{}, fmt.Errorf("%w; add Slurm's programs to PATH, or choose another --launcher", err)
	}
	mpi := findMPI(ctx, "auto")
	s := starter{kind: rankenv.Slurm, path: path, home: mpi.home}
	if os.Getenv("SLURM_MPI_TYPE") != "" || mpi.path == "" {
		return s, nil
	}
	listing, _ := exec.CommandContext(ctx, path, "--mpi=list").CombinedOutput() // one that fails lists none
	installed := strings.Fields(string(listing))
	for _, plugin := range mpiPlugins[mpi.kind] {
		if slices.Contains(installed, plugin) {
			s.plugin = plugin
			break
		}
	}
	return s, nil
}

// slurmName returns the name under which srun knows a host.
func slurmName(host string) string {
	if host != "localhost" {
		return host
	}
	return cmp.Or(slurmNode(), shortHostname())
}

// srunArguments takes a file with a line for each rank, which names its host.
func (s starter) srunArguments(j *Job, hostfile string) []string {
	args := []string{"--ntasks", strconv.Itoa(j.size()), "--nodelist", hostfile, "--distribution=arbitrary", "--cpu-bind=none", "--kill-on-bad-exit=1", "--export=ALL"}
	if s.plugin != "" {
		args = append(args, "--mpi="+s.plugin)
	}
	if inSlurmJob() { // which may have asked for fewer tasks than it has GPUs
		args = append(args, "--overcommit")
	}
	if j.Narrow != nil && (os.Getenv("SLURM_GPUS") != "" || hasAllGPUsOfItsNodes()) {
		args = append(args, j.gpuRequest()...)
	}
	return args
}

// gpuRequest is for a step that must not inherit the job's request. An exclusive job may have more GPUs than it asked
// for. With a total of GPUs, a step cannot run on only some of the machines, and Slurm 22.05 may give it too few.
func (j *Job) gpuRequest() []string {
	needed := 0
	for _, n := range j.Nodes {
		needed = max(needed, slices.Max(n.Slots)+1)
	}
	if slices.ContainsFunc(j.allocation, func(n node) bool { return len(n.Slots) < needed }) {
		return []string{"--gpus-per-task=1", "--gpu-bind=closest"} // so that a task sees its neighbours' too
	}
	return []string{"--gpus-per-node=" + strconv.Itoa(needed)}
}

// jobShape has the prefixes of the variables that describe the job's own tasks. Srun would take them for the step's.
var jobShape = []string{
	"SLURM_NTASKS", "SLURM_NPROCS", "SLURM_NNODES", "SLURM_JOB_NUM_NODES", "SLURM_CPUS_PER_", "SRUN_CPUS_PER_",
	"SLURM_GPUS=", "SLURM_GPUS_PER_", "SLURM_GPU_BIND", "SLURM_TRES_",
}

// environment returns what the starter inherits from this process.
func (s starter) environment() []string {
	if s.kind != rankenv.Slurm || !inSlurmJob() {
		return os.Environ()
	}
	return slices.DeleteFunc(os.Environ(), func(entry string) bool { return hasAnyPrefix(entry, jobShape) })
}
