package ccl

import (
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/accel/accel"
	_ "github.com/accel/accel/backend/all"
	"github.com/accel/accel/comm"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/testing/backendtest"
	"github.com/accel/accel/internal/testing/commtest"
	"github.com/accel/accel/internal/testing/standin"
	. "github.com/accel/accel/internal/testing/testenv"
)

func join(t *testing.T, a *accel.Accelerator, timeout time.Duration) []*comm.Group {
	id, groups := Must(comm.NewID(Must(a.Device(0)))), make([]*comm.Group, 2)
	var all sync.WaitGroup
	for rank := range groups {
		all.Go(func() {
			groups[rank] = Must(comm.JoinByID(t.Context(), id, rank, 2, comm.Options{Device: Must(a.Device(rank)), Timeout: timeout}))
		})
	}
	all.Wait()
	return groups
}

func TestConformanceOnTheStandIns(t *testing.T) {
	for vendor, library := range map[string]string{"cuda": "nccl", "hip": "rccl", "mlu": "cncl"} {
		t.Run(library, func(t *testing.T) {
			a, d := backendtest.OnStandIn(t, vendor)
			groups := join(t, a, time.Minute)
			Equal(t, groups[0].Transport(), library, "the transport")
			OK(t, errors.Join(commtest.EachRank(groups, func(g *comm.Group) error { return commtest.CountRanks(t.Context(), g) })...))
			t.Run("suite", func(t *testing.T) {
				Sweep(t, "it compiles kernels for every type")
				OK(t, errors.Join(commtest.EachRank(groups, func(g *comm.Group) error { return commtest.Run(t.Context(), g, 50_000) })...))
				Equal(t, d.Count("standin_unordered_calls"), 0, "the calls that started before an earlier one had ended")
			})
		})
	}
}

func TestFailures(t *testing.T) {
	a, _ := backendtest.OnStandIn(t, "cuda")
	for _, err := range commtest.EachRank(join(t, a, time.Minute), func(g *comm.Group) error {
		return ErrorOf(commtest.Sum(t.Context(), g, dtype.F32, 10+g.Rank(), comm.Sum))
	}) {
		Fails(t, err, comm.ErrMismatch, "rank 0 made call 1, AllReduce (sum) of 10", "rank 1 made call 1, AllReduce (sum) of 11")
	}
	Fails(t, ErrorOf(commtest.Sum(t.Context(), join(t, a, time.Second)[0], dtype.F32, 10, comm.Sum)), comm.ErrTimeout, "no answer from rank 1")

	// Once the ranks are connected, rank 0's call is queued, and runs until it is aborted.
	groups := join(t, a, time.Second)
	OK(t, errors.Join(commtest.EachRank(groups, func(g *comm.Group) error { return barriers(t, g) })...))
	errs := strandRank0(t, groups)
	Fails(t, errs[0], accel.ErrFault, "AllReduce", "did not finish")
	Fails(t, errs[1], comm.ErrFailed)

	options := comm.Options{Device: Must(a.Device(0))}
	Fails(t, ErrorOf(comm.JoinByID(t.Context(), []byte("short"), 0, 2, options)), nil, "5 bytes")
	Fails(t, ErrorOf(comm.NewID(Must(accel.OpenDevice("cpu")))), accel.ErrUnavailable, "no collective library")
}

func TestTheRealNCCLHasEverySymbol(t *testing.T) {
	t.Setenv("CUDA_HOME", standin.Package(t, "cuda"))
	t.Setenv("ACCEL_LIBRARY_PATH", standin.Package(t, "cuda")+"/lib")
	OK(t, ErrorOf(open("nccl")))
}
