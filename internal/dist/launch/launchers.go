package launch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/accel/accel/internal/dist/rankenv"
)

// Launchers are the values of --launcher.
var Launchers = []string{"auto", "openmpi", "mpich", "slurm", "local"}

// starter is a program that starts ranks. The zero value is none: this process starts them.
type starter struct {
	kind   rankenv.Launcher
	path   string
	home   string // where the MPI that the ranks should load is installed, or ""
	plugin string // of srun's for MPI, or "" for its default
}

func shortHostname() string {
	own, _ := os.Hostname() // with none, srun says that it knows no such host
	short, _, _ := strings.Cut(own, ".")
	return short
}

func (j *Job) isLocal() bool {
	own, _ := os.Hostname() // with none, only the other names count
	return len(j.Nodes) == 1 && j.Nodes[0].User == "" && slices.Contains([]string{"localhost", "127.0.0.1", "::1", own, shortHostname()}, j.Nodes[0].Host)
}

func (j *Job) chooseStarter(ctx context.Context, name string) (starter, error) {
	name = strings.ToLower(name)
	switch {
	case name == "impi" || name == "mvapich":
		name = string(rankenv.MPICH)
	case !slices.Contains(Launchers, name):
		return starter{}, fmt.Errorf("--launcher is %q, and must be one of %s", name, strings.Join(Launchers, ", "))
	case name == "auto" && j.overSlurm:
		name = string(rankenv.Slurm)
	}
	var found starter
	switch {
	case name == string(rankenv.Slurm):
		return findSrun(ctx)
	case name != "local" && (name != "auto" || j.size() > 1 || !j.isLocal()):
		found = findMPI(ctx, name)
	}
	switch {
	case found.path == "" && name != "auto" && name != "local":
		return found, fmt.Errorf("no mpirun of %s is in PATH; %s", name, rankenv.InstallAdvice)
	case found.path == "" && !j.isLocal():
		return found, errors.New("ranks on other machines need mpirun or srun; " + rankenv.InstallAdvice)
	}
	return found, nil
}

// findMPI asks each program what it is, since mpirun may be of either family.
func findMPI(ctx context.Context, wanted string) starter {
	for _, name := range []string{"mpirun", "mpiexec", "mpirun.openmpi", "mpiexec.hydra"} {
		path, err := exec.LookPath(name)
		if err != nil {
			continue
		}
		version, _ := exec.CommandContext(ctx, path, "--version").CombinedOutput() // one that fails is of neither
		for kind, marks := range map[rankenv.Launcher][]string{rankenv.OpenMPI: {"Open MPI", "OpenRTE"}, rankenv.MPICH: {"HYDRA", "Intel(R) MPI"}} {
			if (wanted == "auto" || wanted == string(kind)) && slices.ContainsFunc(marks, func(mark string) bool { return strings.Contains(string(version), mark) }) {
				return starter{kind: kind, path: path, home: filepath.Dir(filepath.Dir(path))}
			}
		}
	}
	return starter{}
}

// command returns the starter's arguments before the program, and variables to set unless the user has.
func (s starter) command(j *Job, folder string) (args []string, defaults map[string]string, err error) {
	var hosts strings.Builder
	for _, n := range j.Nodes {
		switch {
		case s.kind == rankenv.Slurm:
			hosts.WriteString(strings.Repeat(slurmName(n.Host)+"\n", len(n.Slots)))
		case s.kind == rankenv.OpenMPI:
			fmt.Fprintf(&hosts, "%s slots=%d\n", strings.TrimPrefix(n.User+"@"+n.Host, "@"), len(n.Slots))
		case n.User != "":
			fmt.Fprintf(&hosts, "%s:%d user=%s\n", n.Host, len(n.Slots), n.User)
		default:
			fmt.Fprintf(&hosts, "%s:%d\n", n.Host, len(n.Slots))
		}
	}
	hostfile := filepath.Join(folder, "hosts")
	size := strconv.Itoa(j.size())
	err = os.WriteFile(hostfile, []byte(hosts.String()), 0o600)

	// Nothing is bound to a core, since a rank has many threads. On one machine nothing leaves loopback.
	switch local := j.isLocal(); {
	case s.kind == rankenv.Slurm:
		return s.srunArguments(j, hostfile), map[string]string{"SLURM_OVERLAP": "1"}, err // this process may be in a step itself
	case s.kind == rankenv.OpenMPI:
		args = []string{"--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "--map-by", "slot", "-np", size, "-x", jobVariable}
		if !local {
			return append(args, "--hostfile", hostfile), nil, err
		}
		return append(args, "--host", "localhost:"+size), map[string]string{
			"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "^tcp,ofi,openib,uct,usnic", "OMPI_MCA_oob_tcp_if_include": "127.0.0.0/8",
		}, err
	case local:
		return []string{"-launcher", "fork", "-hosts", "127.0.0.1", "-localhost", "127.0.0.1", "-n", size}, map[string]string{"UCX_TLS": "self,sm"}, err
	case j.overSlurm: // Hydra would pass on every variable, and so this machine's mask
		return []string{"-f", hostfile, "-n", size, "-genvlist", jobVariable}, nil, err
	}
	return []string{"-f", hostfile, "-n", size}, nil, err
}
