package mpi_test

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/accel/accel/internal/testing/standin"
	. "github.com/accel/accel/internal/testing/testenv"
)

var mpiruns = map[string][]string{
	"openmpi": {"mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "--host", "localhost:2", "--mca", "pml", "ob1", "--mca", "btl", "self,vader", "--mca", "oob_tcp_if_include", "lo"},
	"mpich":   {"mpiexec.hydra", "-launcher", "fork", "-hosts", "127.0.0.1", "-iface", "lo", "-genv", "UCX_TLS", "self,sm", "-n", "2"},
}

func run(t testing.TB, command ...string) (string, error) {
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	output, err := exec.CommandContext(ctx, command[0], command[1:]...).CombinedOutput()
	if ctx.Err() != nil {
		t.Fatalf("the job hangs:\n%s", output)
	}
	return string(output), err
}

func launched(t testing.TB, library, backend, ranks, role string) (string, error) {
	return run(t, os.Args[0], "launch", library, backend, ranks, role)
}

func says(t *testing.T, output string, err error, succeeds bool, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if (err == nil) != succeeds || !strings.Contains(output, part) {
			t.Fatalf("the job ends with %v, and should say %q:\n%s", err, part, output)
		}
	}
}

func onEachLibrary(t *testing.T, test func(t *testing.T, library string)) {
	for library, mpirun := range mpiruns {
		t.Run(library, func(t *testing.T) {
			NeedPrograms(t, mpirun[0])
			test(t, library)
		})
	}
}

func TestConformance(t *testing.T) {
	onEachLibrary(t, func(t *testing.T, library string) {
		output, err := launched(t, library, "cpu", "3", "conform")
		says(t, output, err, true, "rank 2 of 3 is done on cpu:0 over mpi")
		output, err = launched(t, library, "sim", "2", "conform")
		says(t, output, err, true, "rank 1 of 2 is done on sim:1 over mpi")
	})
}

func TestTheStandardABI(t *testing.T) {
	prefix := standin.Package(t, "mpi_abi")
	t.Setenv("PATH", prefix+"/bin:"+os.Getenv("PATH"))
	t.Setenv("ACCEL_MPI_LIBRARY", prefix+"/lib/libmpi_abi.so.1")
	output, err := launched(t, "mpich", "cpu", "2", "conform")
	says(t, output, err, true, "rank 1 of 2 is done")
}

func TestNCCLStartsOverMPI(t *testing.T) {
	NeedPrograms(t, mpiruns["openmpi"][0])
	standin.Install(t, "cuda")
	output, err := launched(t, "openmpi", "cuda", "2", "sum")
	says(t, output, err, true, "rank 1 of 2 is done on cuda:1 over nccl")
	t.Run("conformance", func(t *testing.T) {
		Sweep(t, "each rank compiles kernels for every type")
		output, err := launched(t, "openmpi", "cuda", "2", "conform")
		says(t, output, err, true, "rank 1 of 2 is done on cuda:1 over nccl")
	})
	t.Setenv("ACCEL_NO_CCL", "1")
	output, err = launched(t, "openmpi", "cuda", "2", "idle")
	says(t, output, err, true, "rank 1 of 2 is done on cuda:1 over mpi", "collectives_through_host: rank 0 cannot use nccl: ACCEL_NO_CCL is set")
}

func TestCardsWithNoUUIDAreToldApart(t *testing.T) {
	NeedPrograms(t, mpiruns["openmpi"][0])
	standin.Install(t, "hip")
	t.Setenv("STANDIN_NO_UUID", "1")
	output, err := launched(t, "openmpi", "hip", "2", "idle")
	says(t, output, err, true, "rank 1 of 2 is done on hip:1 over rccl")
	if strings.Contains(output, "collectives_through_host") {
		t.Errorf("it tells of a fallback:\n%s", output)
	}
}

func TestCollectivesThroughTheHostTellTheirCause(t *testing.T) {
	NeedPrograms(t, mpiruns["openmpi"][0])
	driver := standin.Install(t, "mlu")
	t.Setenv("ACCEL_BACKEND", "mlu")
	t.Setenv("MLU_VISIBLE_DEVICES", "1")
	output, err := run(t, append(mpiruns["openmpi"], os.Args[0], "rank", "idle")...)
	says(t, output, err, true, "is done on mlu:0 over mpi", "collectives_through_host: ranks 0 and 1 share a card", "LOCAL_RANK")

	t.Setenv("MLU_VISIBLE_DEVICES", "0,1")
	OK(t, os.Remove(filepath.Join(driver.Folder, "libcncl.so")))
	output, err = launched(t, "openmpi", "mlu", "2", "idle")
	says(t, output, err, true, "is done on mlu:1 over mpi", "collectives_through_host: rank 0 cannot use cncl: cncl is missing")
}

func TestMoreThan2To31Elements(t *testing.T) {
	Sweep(t, "it takes 4 GiB")
	NeedPrograms(t, mpiruns["openmpi"][0])
	output, err := launched(t, "openmpi", "cpu", "2", "huge")
	says(t, output, err, true, "rank 1 of 2 is done")
}

func TestUnderMpirunItself(t *testing.T) {
	onEachLibrary(t, func(t *testing.T, library string) {
		t.Setenv("ACCEL_BACKEND", "sim")
		output, err := run(t, append(mpiruns[library], os.Args[0], "rank", "idle")...)
		says(t, output, err, true, "rank 1 of 2 is done on sim:1")
	})
}

func TestALibraryOfTheOtherFamilyIsRefused(t *testing.T) {
	NeedPrograms(t, mpiruns["openmpi"][0], mpiruns["mpich"][0]) // each comes with its library
	onEachLibrary(t, func(t *testing.T, library string) {
		t.Setenv("ACCEL_BACKEND", "sim")
		t.Setenv("ACCEL_MPI_LIBRARY", map[string]string{"openmpi": "libmpich.so.12", "mpich": "libmpi.so.40"}[library])
		t.Setenv("UCX_TLS", "self,sm")
		t.Setenv("OMPI_MCA_btl", "self,vader")
		t.Setenv("OMPI_MCA_oob_tcp_if_include", "lo")
		output, err := run(t, append(mpiruns[library], os.Args[0], "rank", "idle")...)
		says(t, output, err, false, "finds a world of size 1", "does not match the launcher")
	})
}

func TestWithoutMPIJoiningFailsAtOnce(t *testing.T) {
	NeedPrograms(t, mpiruns["openmpi"][0])
	output, err := launched(t, "local", "cpu", "2", "idle")
	says(t, output, err, false, "WORLD_SIZE=2", "no MPI launcher started this process", "--launcher local", "cpu has no collective library")
	if strings.Contains(output, "install") {
		t.Errorf("it asks for an MPI that is installed:\n%s", output)
	}
	t.Setenv("ACCEL_MPI_LIBRARY", "libabsent.so")
	output, err = launched(t, "local", "cpu", "2", "idle")
	says(t, output, err, false, "WORLD_SIZE=2", "apt install", "no MPI launcher started this process")
}

func TestRanksThatDisagree(t *testing.T) {
	onEachLibrary(t, func(t *testing.T, library string) {
		output, err := launched(t, library, "cpu", "2", "disagree")
		says(t, output, err, false, "0 true", "1 true", "rank 0 made call 1, AllReduce (sum) of 409600", "rank 1 made call 1, AllReduce (sum) of 409598")
	})
}

func TestARankThatIsKilledOrFrozenEndsTheJob(t *testing.T) {
	onEachLibrary(t, func(t *testing.T, library string) {
		t.Setenv("ACCEL_COMM_TIMEOUT", "3s")
		for role, story := range map[string]string{"die": "rank 1 on localhost ended on a signal: killed", "freeze": "rank 0 had no answer from rank 1 for 3s"} {
			t.Run(role, func(t *testing.T) {
				if role == "freeze" {
					Sweep(t, "it waits for a timeout")
				}
				output, err := launched(t, library, "cpu", "2", role)
				says(t, output, err, false, story)
				pids := regexp.MustCompile(`pid (\d+)`).FindAllStringSubmatch(output, -1)
				for _, pid := range pids {
					if _, err := os.Stat("/proc/" + pid[1]); !errors.Is(err, os.ErrNotExist) || len(pids) != 2 {
						t.Errorf("process %s of %d is left", pid[1], len(pids))
					}
				}
			})
		}
	})
}

// It needs the libraries' development packages.
func BenchmarkAllReduceAgainstC(b *testing.B) {
	for library, mpirun := range mpiruns {
		b.Run(library, func(b *testing.B) {
			peer := filepath.Join(b.TempDir(), "allreduce")
			Need(b, ErrorOf(run(b, "mpicc."+library, "-O2", "-o", peer, "testdata/allreduce.c")))
			ours, theirs := []float64{1, 1, 1}, []float64{1, 1}
			keepBest := func(best []float64, output string) {
				lines := strings.Fields(regexp.MustCompile(`(?m)^rank.*`).ReplaceAllString(output, ""))
				for i := range best {
					best[i] = min(best[i], Must(strconv.ParseFloat(lines[i], 64)))
				}
			}
			for b.Loop() {
				keepBest(ours, Must(launched(b, library, "cpu", "2", "time")))
				keepBest(theirs, Must(run(b, append(mpirun, peer)...)))
			}
			for i, name := range []string{"4B", "64MiB", "4B-each-awaited"} {
				b.ReportMetric(ours[i]*1e6, name+"-µs")
				b.ReportMetric(ours[i]/theirs[i%2], name+"-ratio")
			}
		})
	}
}
