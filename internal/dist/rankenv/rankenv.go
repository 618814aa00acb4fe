// Package rankenv reads the variables through which launchers tell a process its rank.
package rankenv

import (
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"
)

// InstallAdvice ends an error about MPI that is missing.
const InstallAdvice = "install Open MPI or MPICH (on Debian, apt install openmpi-bin)"

// AdviceIfMissing ends an error about what MPI would need. It is "" if MPI's launcher is installed.
func AdviceIfMissing() string {
	if _, err := exec.LookPath("mpirun"); err == nil {
		return ""
	}
	return ", and since no mpirun is in PATH, " + InstallAdvice
}

// MaxRanks is the most that a job may have.
const MaxRanks = 1 << 16

// The variables that "accel launch" adds to the usual ones.
const (
	// DeviceVariable is the index of a rank's device, where no mask has made that its local rank.
	DeviceVariable = "ACCEL_DEVICE_INDEX"

	// HomeVariable is the prefix under which the launcher's MPI is installed.
	HomeVariable = "ACCEL_MPI_HOME"
)

// Launcher is a family of programs that start the ranks of an MPI job.
type Launcher string

// The launchers. MPICH stands for all that speak PMI, such as Intel MPI and MVAPICH.
const (
	OpenMPI Launcher = "openmpi"
	MPICH   Launcher = "mpich"
	Slurm   Launcher = "slurm"
	PMIx    Launcher = "pmix" // any other; it does not say how many ranks there are
)

// Place is where a process is in its job.
type Place struct {
	Rank, Size, LocalRank int
	Device                int

	Source   string   // the setting that gave the size, such as "WORLD_SIZE=2"; "" if nothing launched the process
	Launcher Launcher // "" if it is none of MPI's

	CanStartMPI bool // the launcher offers what an MPI library starts with, which srun does only through a plugin

	Store               string // the host and port of PyTorch's store, or ""
	LauncherServesStore bool   // as torchrun does; or else rank 0 must

	sizeUnknown bool
}

// IsAlone reports whether the process is known to be the only rank.
func (p Place) IsAlone() bool { return p.Size == 1 && !p.sizeUnknown }

type convention struct {
	launcher   Launcher
	rank, size string
	localRanks []string
}

// conventions go from the innermost launcher out: mpirun's own daemons may have been started by srun.
var conventions = []convention{
	{"", "RANK", "WORLD_SIZE", []string{"LOCAL_RANK"}},
	{OpenMPI, "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", []string{"OMPI_COMM_WORLD_LOCAL_RANK"}},
	{MPICH, "PMI_RANK", "PMI_SIZE", []string{"MPI_LOCALRANKID", "MV2_COMM_WORLD_LOCAL_RANK", "PMI_LOCAL_RANK", "PALS_LOCAL_RANKID"}},
	{Slurm, "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", []string{"SLURM_LOCALID"}}, // a batch script itself is no step
	{PMIx, "PMIX_RANK", "", []string{"PALS_LOCAL_RANKID", "FLUX_TASK_LOCAL_ID"}},
}

// Read takes [os.Getenv] or the like.
func Read(getenv func(string) string) (Place, error) {
	p, err := read(getenv, conventions)
	if err != nil {
		return p, err
	}
	p.Store = storeAddress(getenv)
	p.LauncherServesStore = p.Store != "" && getenv("TORCHELASTIC_USE_AGENT_STORE") == "True"
	if p.Launcher != "" && getenv("TORCHELASTIC_RUN_ID") != "" {
		// That launcher has started torchrun, whose ranks are its own only if there is one for each.
		if outer, _ := ReadLauncher(getenv, p.Launcher); outer.Rank != p.Rank || outer.Size != p.Size { // a bad one is not
			p.Launcher = ""
		}
	}
	p.CanStartMPI = p.Launcher != "" && (p.Launcher != Slurm || getenv("PMIX_RANK") != "")
	return p, nil
}

func storeAddress(getenv func(string) string) string {
	host := strings.Trim(getenv("MASTER_ADDR"), " []")
	port := strings.TrimSpace(getenv("MASTER_PORT"))
	switch {
	case host == "" || port == "":
		return ""
	case strings.Contains(host, ":"):
		return "[" + host + "]:" + port
	}
	return host + ":" + port
}

// ReadLauncher goes by one launcher's variables alone.
func ReadLauncher(getenv func(string) string, launcher Launcher) (Place, error) {
	i := slices.IndexFunc(conventions, func(c convention) bool { return c.launcher == launcher })
	return read(getenv, conventions[i:i+1])
}

func read(getenv func(string) string, all []convention) (p Place, err error) {
	text := func(name string) string { return strings.TrimSpace(getenv(name)) }
	number := func(name string, otherwise int) int {
		if text(name) == "" {
			return otherwise
		}
		n, bad := strconv.ParseUint(text(name), 10, 31)
		if bad != nil && err == nil {
			err = fmt.Errorf("%s=%s must be a whole number", name, getenv(name))
		}
		return int(n)
	}
	var ranks, localRanks []string
	p.Size = 1
	for _, c := range all {
		key := c.size
		if c.launcher == PMIx {
			key = c.rank
		}
		if text(key) == "" {
			continue
		}
		if p.Source == "" {
			p.Source = key + "=" + text(key)
			p.Size = number(c.size, 1)
			p.sizeUnknown = c.size == ""
		}
		if p.Launcher == "" {
			p.Launcher = c.launcher
		}
		ranks = append(ranks, c.rank)
		localRanks = append(localRanks, c.localRanks...)
	}
	first := func(names []string) string {
		if i := slices.IndexFunc(names, func(name string) bool { return text(name) != "" }); i >= 0 {
			return names[i]
		}
		return ""
	}
	p.Rank = number(first(ranks), 0)
	p.LocalRank = number(first(localRanks), 0)
	p.Device = number(DeviceVariable, p.LocalRank)
	switch {
	case err != nil:
	case p.Size > MaxRanks || p.sizeUnknown && p.Rank >= MaxRanks:
		err = fmt.Errorf("%s, and a job can have at most %d ranks", p.Source, MaxRanks)
	case p.sizeUnknown:
		p.Size = p.Rank + 1
	case p.Size > 1 && first(ranks) == "":
		err = fmt.Errorf("%s, and %s is not set", p.Source, ranks[0])
	case p.Rank >= p.Size:
		err = fmt.Errorf("%s has no room for rank %d", p.Source, p.Rank)
	}
	return p, err
}
