package comm_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/accel/accel"
	"github.com/accel/accel/backend/sim"
	"github.com/accel/accel/comm"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/testing/commtest"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/tensor"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func simulated(count int, timeout time.Duration) []*comm.Group {
	a := accel.NewAccelerator(sim.New(sim.Config{Devices: count}))
	var devices []*accel.Device
	for i := range count {
		devices = append(devices, Must(a.Device(i)))
	}
	return Must(comm.InProcess(devices, comm.Options{Timeout: timeout}))
}

func TestConformance(t *testing.T) {
	cpu, delayed := Must(accel.OpenDevice("cpu")), accel.NewAccelerator(sim.New(sim.Config{MaxDelay: 20 * time.Microsecond}))
	longest := Effort(200_000, 4_200_000) // the second is more than a segment
	for name, c := range map[string]struct {
		groups  []*comm.Group
		longest int
	}{
		"alone":   {simulated(1, 0), 1000},
		"four":    {simulated(4, 0), 100_000},
		"mixed":   {Must(comm.InProcess([]*accel.Device{cpu, Must(delayed.Device(0)), Must(delayed.Device(1))}, comm.Options{})), 100_000},
		"longest": {Must(comm.InProcess([]*accel.Device{simulated(1, 0)[0].Device(), cpu}, comm.Options{})), longest},
	} {
		t.Run(name, func(t *testing.T) {
			OK(t, errors.Join(commtest.EachRank(c.groups, func(g *comm.Group) error { return commtest.Run(t.Context(), g, c.longest) })...))
		})
	}
}

func TestRanksThatDisagreeAreNamedToAll(t *testing.T) {
	for _, odd := range []struct {
		element dtype.DType
		count   int
		op      comm.Op
		story   string
	}{
		{dtype.F32, 409598, comm.Sum, "rank 1 made call 1, AllReduce (sum) of 409598 f32"},
		{dtype.I32, 409600, comm.Sum, "rank 1 made call 1, AllReduce (sum) of 409600 i32"},
		{dtype.F32, 409600, comm.Max, "rank 1 made call 1, AllReduce (max)"},
	} {
		groups := simulated(3, 0)
		for rank, err := range commtest.EachRank(groups, func(g *comm.Group) error {
			if g.Rank() == 1 {
				return ErrorOf(commtest.Sum(t.Context(), g, odd.element, odd.count, odd.op))
			}
			return ErrorOf(commtest.Sum(t.Context(), g, dtype.F32, 409600, comm.Sum))
		}) {
			Fails(t, err, comm.ErrMismatch, "ranks 0, 2 made call 1, AllReduce (sum) of 409600 f32", odd.story)
			Fails(t, ErrorOf(commtest.Sum(t.Context(), groups[rank], dtype.F32, 1, comm.Sum)), comm.ErrMismatch)
		}
	}
}

func TestARankInAnotherCollectiveIsNamedWithTheCallsNumber(t *testing.T) {
	for _, err := range commtest.EachRank(simulated(3, 0), func(g *comm.Group) error {
		return tensor.Do(g.Device().DefaultStream(), func(s *tensor.Scope) {
			x := s.Zeros(dtype.F32, 1025)
			g.AllReduce(s, x, comm.Sum)
			if g.Rank() == 2 {
				x = g.Broadcast(s, s.Zeros(dtype.F32, 262144), 0)
			} else {
				g.AllReduce(s, x, comm.Sum)
			}
			s.Fail(ErrorOf(tensor.Read[float32](t.Context(), s.Stream(), x)))
		})
	}) {
		Fails(t, err, comm.ErrMismatch, "ranks 0, 1 made call 2, AllReduce (sum) of 1025 f32", "rank 2 made call 2, Broadcast", "262144")
	}
}

func TestOneRanksMistakeDoesNotLeaveTheOthersWaiting(t *testing.T) {
	errs := commtest.EachRank(simulated(2, 0), func(g *comm.Group) error {
		return ErrorOf(commtest.Sum(t.Context(), g, dtype.F32, 1, comm.Op(g.Rank())))
	})
	Fails(t, errs[0], accel.ErrInvalid, "not a reduction")
	Fails(t, errs[1], comm.ErrMismatch, "rank 0 could not make call 1")
}

func TestASilentRankFailsTheGroupForGood(t *testing.T) {
	groups := simulated(3, 100*time.Millisecond)
	for _, err := range commtest.EachRank(groups[:2], func(g *comm.Group) error { return ErrorOf(commtest.Sum(t.Context(), g, dtype.F32, 1, comm.Sum)) }) {
		Fails(t, err, comm.ErrTimeout, "no answer from rank 2")
	}
	Fails(t, groups[0].Leave(t.Context()), comm.ErrTimeout)

	// The late rank has the others' parts, and at its next call hears that they gave up.
	_, _ = commtest.Sum(t.Context(), groups[2], dtype.F32, 1, comm.Sum)
	Fails(t, ErrorOf(commtest.Sum(t.Context(), groups[2], dtype.F32, 1, comm.Sum)), comm.ErrTimeout)
}

func TestARankThatHasLeftIsAnErrorAtOnce(t *testing.T) {
	groups := simulated(2, 0)
	OK(t, groups[1].Leave(t.Context()))
	Fails(t, ErrorOf(commtest.Sum(t.Context(), groups[0], dtype.F32, 1, comm.Sum)), comm.ErrMismatch, "rank 1 left")
	Fails(t, ErrorOf(commtest.Sum(t.Context(), groups[1], dtype.F32, 1, comm.Sum)), accel.ErrFreed)
}

func TestAFaultOnOneRankSpoilsTheSumOnAll(t *testing.T) {
	groups := simulated(2, 0)
	for _, err := range commtest.EachRank(groups, func(g *comm.Group) error {
		return tensor.Do(g.Device().DefaultStream(), func(s *tensor.Scope) {
			x := s.IndexSelect(s.Zeros(dtype.F32, 1), 0, s.Full(dtype.I64, float64(g.Rank()), 1))
			s.Fail(ErrorOf(tensor.Read[float32](t.Context(), s.Stream(), g.AllReduce(s, x, comm.Sum))))
		})
	}) {
		Fails(t, err, accel.ErrFault)
	}
	OK(t, errors.Join(commtest.EachRank(groups, func(g *comm.Group) error {
		if sum, err := commtest.Sum(t.Context(), g, dtype.F32, 1, comm.Sum); sum != 2 {
			return fmt.Errorf("the next sum is %v: %w", sum, err)
		}
		return nil
	})...))
}

func TestARankThatAbandonsACollectiveLeavesTheGroupInStep(t *testing.T) {
	groups := simulated(2, 0)
	for _, err := range commtest.EachRank(groups, func(g *comm.Group) error {
		return tensor.Do(g.Device().DefaultStream(), func(s *tensor.Scope) {
			x := s.Zeros(dtype.F32, 1)
			ctx, release := context.WithCancel(t.Context())
			s.Fail(s.Stream().RunOnHost("block", func(context.Context, [][]byte, error) error {
				<-ctx.Done()
				return nil
			}))
			sum := g.AllReduce(s, x, comm.Sum)
			if g.Rank() == 1 {
				s.Fail(s.Stream().Abandon())
			}
			release()
			s.Fail(ErrorOf(tensor.Read[float32](t.Context(), s.Stream(), sum)))
		})
	}) {
		Fails(t, err, accel.ErrFault)
	}
	OK(t, errors.Join(commtest.EachRank(groups, func(g *comm.Group) error {
		return ErrorOf(commtest.Sum(t.Context(), g, dtype.F32, 1, comm.Sum))
	})...))
}

func TestJoiningWithNoTransportSaysWhatToInstall(t *testing.T) {
	t.Setenv("WORLD_SIZE", "2")
	t.Setenv("RANK", "1")
	t.Setenv("PATH", t.TempDir())
	Fails(t, ErrorOf(comm.Join(t.Context(), comm.Options{})), accel.ErrUnavailable, "WORLD_SIZE=2", "comm/mpi", "apt install", "would serve without MPI")
	t.Setenv("LOCAL_RANK", "3")
	if dev := Must(comm.OpenDevice("sim")); dev.String() != "sim:1" {
		t.Errorf("local rank 3 opens %s", dev)
	}
	t.Setenv("RANK", "2")
	Fails(t, ErrorOf(comm.Launched()), accel.ErrInvalid, "no room for rank 2")
}
