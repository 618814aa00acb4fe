package opencl_test

import (
	"os"
	"os/signal"
	"sync"
	"syscall"
	"testing"

	"github.com/accel/accel/internal/ops/testkernels"
	. "github.com/accel/accel/internal/testing/testenv"
)

var nowhere *int

// With LLVM's handlers in place, two faults at once kill the process and SIGUSR1 never arrives.
func TestGoKeepsItsSignals(t *testing.T) {
	t.Setenv("ACCEL_CACHE_DIR", t.TempDir())
	OK(t, open(t, 0, "").Load(testkernels.StepKernel))

	arrived := make(chan os.Signal, 1)
	signal.Notify(arrived, syscall.SIGUSR1)
	defer signal.Stop(arrived)
	OK(t, syscall.Kill(os.Getpid(), syscall.SIGUSR1))
	<-arrived

	const rounds = 2000
	var recovered [2]int
	var both sync.WaitGroup
	for i := range recovered {
		both.Go(func() {
			for range rounds {
				func() {
					defer func() {
						if recover() != nil {
							recovered[i]++
						}
					}()
					*nowhere = 1
				}()
			}
		})
	}
	both.Wait()
	if recovered != [2]int{rounds, rounds} {
		t.Errorf("they recovered %v times", recovered)
	}
}
