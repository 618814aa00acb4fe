package cluster

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/accel/accel/internal/testing/standin"
	. "github.com/accel/accel/internal/testing/testenv"
)

// suite is what the clusters share.
type suite struct {
	programs string   // a folder with accel, digits and few.csv
	gpus     []string // the variables that give a command the stand-in's
	alone    result   // of a brief training on one CPU
}

// TestClusters gives each case machines of its own. The outages come first, since their timeouts are short, and the
// rest runs while they wait for those.
func TestClusters(t *testing.T) {
	Sweep(t, "it starts Slurm, mpirun and torchrun")
	if os.Geteuid() != 0 {
		Need(t, errors.New("making machines needs root"))
	}
	NeedPrograms(t, "ip", "nsenter")
	DependOnTheTree(t)
	s := suite{programs: t.TempDir()}
	build := exec.CommandContext(t.Context(), "go", "build", "-o", s.programs, "./cmd/accel", "./examples/digits")
	build.Dir, build.Stderr = Root(), t.Output()
	OK(t, build.Run())
	s.trainAlone(t)
	standin.Install(t, "cuda")
	for _, name := range []string{"ACCEL_LIBRARY_PATH", "ACCEL_CACHE_DIR"} {
		s.gpus = append(s.gpus, name+"="+os.Getenv(name))
	}

	var all, struck sync.WaitGroup
	for _, launcher := range []string{"slurm", "openmpi", "mpich"} {
		for name, strike := range outages {
			struck.Add(1)
			done := sync.OnceFunc(struck.Done)
			all.Go(func() {
				defer done()
				t.Run(launcher+" "+name, func(t *testing.T) { s.outage(t, launcher, strike, done) })
			})
		}
	}
	struck.Wait()
	for name, test := range map[string]func(*testing.T){
		"slurm places ranks": s.slurmPlacesRanks, "slurm trains": s.slurmTrains, "mpirun trains": s.mpirunTrains, "torchrun": s.torchrun,
	} {
		all.Go(func() { t.Run(name, test) })
	}
	all.Wait()
}

// addGPUs gives a machine's commands the stand-in for CUDA and NCCL. Machines with one folder share its pipes.
func (s suite) addGPUs(t *testing.T, m *machine) {
	pipes := filepath.Join(m.folder, "pipes")
	OK(t, os.MkdirAll(pipes, 0o700))
	m.env = slices.Concat(m.env, s.gpus, []string{"STANDIN_PIPES=" + pipes})
}

// fromTheManual returns the block of shell that starts with a text.
func fromTheManual(t *testing.T, start string) string {
	page := Must(os.ReadFile(filepath.Join(Root(), "docs", "collectives.md")))
	match := regexp.MustCompile("(?s)```sh\n(" + regexp.QuoteMeta(start) + ".*?)\n```").FindSubmatch(page)
	if match == nil {
		t.Fatalf("no block of the manual starts with %s", start)
	}
	return string(match[1])
}

// noMPI has a rank fail if it would load one.
const noMPI = "ACCEL_MPI_LIBRARY=absent.so "

// sortedLines returns those that start with a digit.
func sortedLines(output string) string {
	return strings.Join(slices.Sorted(slices.Values(regexp.MustCompile(`(?m)^\d.*`).FindAllString(output, -1))), "; ")
}
