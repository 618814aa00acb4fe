package ccl

import (
	"errors"
	"testing"
	"time"

	"github.com/accel/accel"
	"github.com/accel/accel/comm"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/testing/backendtest"
	"github.com/accel/accel/internal/testing/commtest"
	"github.com/accel/accel/internal/testing/standin"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/tensor"
)

// holdRank1 keeps its device from starting a collective for long enough that the watchdogs look at it.
func holdRank1(d standin.Driver) {
	hold := d.Func("standin_hold_collectives")
	hold.Call(1, 1)
	time.AfterFunc(400*time.Millisecond, func() { hold.Call(1, 0) })
}

func awaitNoCommunicator(t *testing.T, d standin.Driver) {
	t.Helper()
	for start := time.Now(); d.Count("standin_open_communicators") > 0; time.Sleep(time.Millisecond) {
		if time.Since(start) > 20*time.Second {
			t.Fatal("a communicator is neither closed nor aborted")
		}
	}
}

// barriers queues one on each of the groups, each on a stream of its own, and then waits for them all.
func barriers(t *testing.T, groups ...*comm.Group) (err error) {
	for _, g := range groups {
		s := Must(g.Device().NewStream(accel.StreamOptions{}))
		defer s.Close()
		defer func() { err = errors.Join(err, s.Synchronize(t.Context())) }()
		err = errors.Join(err, tensor.Do(s, g.Barrier))
	}
	return err
}

func TestADeviceRunsItsCollectivesInOneOrder(t *testing.T) {
	a, d := backendtest.OnStandIn(t, "cuda")
	groups := join(t, a, time.Minute)
	OK(t, errors.Join(commtest.EachRank(groups, func(g *comm.Group) error {
		pair := Must(g.Subgroup(t.Context(), 0, 1))
		if g.Rank() == 1 {
			holdRank1(d)
		}
		return errors.Join(barriers(t, g, g, pair, g), g.Leave(t.Context()))
	})...))
	Equal(t, d.Count("standin_unordered_calls"), 0, "the calls that started before an earlier one had ended")
	awaitNoCommunicator(t, d)
}

func TestACallThatIsInProgressHasNotFailed(t *testing.T) {
	a, d := backendtest.OnStandIn(t, "mlu")
	groups := join(t, a, time.Minute)
	holdRank1(d)
	OK(t, errors.Join(commtest.EachRank(groups, func(g *comm.Group) error { return barriers(t, g) })...))
}

// strandRank0 has rank 1 agree to a call and then fail to queue it.
func strandRank0(t *testing.T, groups []*comm.Group) []error {
	closed := Must(groups[1].Device().NewStream(accel.StreamOptions{}))
	return commtest.EachRank(groups, func(g *comm.Group) error {
		if g.Rank() == 0 {
			return tensor.Do(g.Device().DefaultStream(), func(s *tensor.Scope) {
				x := g.AllReduce(s, s.Empty(dtype.F32, 10), comm.Sum)
				s.Fail(ErrorOf(tensor.Read[float32](t.Context(), s.Stream(), x)))
			})
		}
		return tensor.Do(closed, func(s *tensor.Scope) {
			x := s.Empty(dtype.F32, 10)
			closed.Close()
			g.AllReduce(s, x, comm.Sum)
		})
	})
}

func TestARankThatIsStuckInTheLibrary(t *testing.T) {
	for _, c := range []struct {
		vendor, blocking string
		canOnlyBlock     bool
	}{{"cuda", "", false}, {"cuda", "1", true}, {"mlu", "", true}} {
		t.Run(c.vendor+c.blocking, func(t *testing.T) {
			if c.canOnlyBlock {
				Sweep(t, "it waits for two timeouts")
			}
			t.Setenv("NCCL_COMM_BLOCKING", c.blocking)
			a, d := backendtest.OnStandIn(t, c.vendor)
			errs := strandRank0(t, join(t, a, time.Second))
			Fails(t, errs[0], comm.ErrTimeout, "did not return from AllReduce")
			awaitNoCommunicator(t, d)
			Equal(t, d.Count("standin_concurrent_aborts") > 0, c.canOnlyBlock, "whether it was aborted during a call")
		})
	}
}

func TestJoiningAloneLeavesNoCommunicator(t *testing.T) {
	a, d := backendtest.OnStandIn(t, "cuda")
	options := comm.Options{Device: Must(a.Device(0)), Timeout: 200 * time.Millisecond}
	Fails(t, ErrorOf(comm.JoinByID(t.Context(), Must(comm.NewID(options.Device)), 0, 2, options)), comm.ErrTimeout, "connecting")
	awaitNoCommunicator(t, d)
}
