package mpi_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"
	"testing"
	"time"

	_ "github.com/accel/accel/backend/all"
	"github.com/accel/accel/comm"
	_ "github.com/accel/accel/comm/ccl"
	_ "github.com/accel/accel/comm/mpi"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/dist/launch"
	"github.com/accel/accel/internal/testing/commtest"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/tensor"
)

// The test binary is also the launcher, the supervisors and the ranks, as its arguments say.
func TestMain(m *testing.M) {
	ctx := context.Background()
	var err error
	switch args := append(slices.Clone(os.Args[1:]), ""); args[0] {
	case launch.SupervisorCommand:
		os.Exit(launch.Supervise())
	case "launch": // LAUNCHER BACKEND RANKS ROLE
		o := launch.Options{Backend: args[2], Ranks: int(args[3][0] - '0'), MasterPort: 1, Grace: time.Second}
		err = Must(launch.NewJob(o, []string{os.Args[0], "rank", args[4]}, func(string) {})).Run(ctx, args[1])
	case "rank":
		var g *comm.Group
		if g, err = comm.Join(ctx, comm.Options{}); err == nil {
			if err = errors.Join(roles[args[1]](ctx, g), g.Leave(ctx)); err == nil {
				fmt.Printf("rank %d of %d is done on %s over %s\n", g.Rank(), g.Size(), g.Device(), g.Transport())
				for _, f := range g.Device().Fallbacks() {
					fmt.Printf("%s: %s\n", f.Kind, f.Cause)
				}
			}
		}
	default:
		os.Exit(m.Run())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

var roles = map[string]func(context.Context, *comm.Group) error{
	"conform": func(ctx context.Context, g *comm.Group) error { return commtest.Run(ctx, g, 300_000) },
	"idle":    func(context.Context, *comm.Group) error { return nil },
	"sum":     commtest.CountRanks,
	"disagree": func(ctx context.Context, g *comm.Group) error {
		_, err := commtest.Sum(ctx, g, dtype.F32, 409600-2*g.Rank(), comm.Sum)
		fmt.Println(g.Rank(), errors.Is(err, comm.ErrMismatch), err)
		time.Sleep(time.Second) // so that the other is not stopped before it has spoken
		return err
	},
	"die":    strikeRank1(syscall.SIGKILL),
	"freeze": strikeRank1(syscall.SIGSTOP),
	"huge": func(ctx context.Context, g *comm.Group) error {
		return tensor.Do(g.Device().DefaultStream(), func(t *tensor.Scope) {
			x := g.AllReduce(t, t.Full(dtype.U8, float64(g.Rank()+1), 1<<31+5), comm.Sum)
			ends, err := tensor.Read[uint8](ctx, t.Stream(), t.Concat(0, x.SliceStep(0, 0, x.Len(), 1<<20), x.Slice(0, x.Len()-9, x.Len())))
			t.Fail(err)
			if slices.ContainsFunc(ends, func(sum uint8) bool { return sum != 3 }) {
				t.Fail(errors.New("a sum is wrong"))
			}
		})
	},
	"time": func(ctx context.Context, g *comm.Group) error {
		return errors.Join(timeSums(ctx, g, 1, 1, 1000), timeSums(ctx, g, 16<<20, 1, 1), timeSums(ctx, g, 1, 1000, 1))
	},
}

// strikeRank1 has it get a signal while it is in the middle of one of a long run of large sums.
func strikeRank1(signal syscall.Signal) func(context.Context, *comm.Group) error {
	return func(ctx context.Context, g *comm.Group) error {
		fmt.Println("pid", os.Getpid())
		return tensor.Do(g.Device().DefaultStream(), func(t *tensor.Scope) {
			x := g.AllReduce(t, t.Zeros(dtype.F32, 16<<20), comm.Sum)
			t.Fail(t.Stream().Synchronize(ctx))
			for range 2000 {
				g.AllReduce(t, x, comm.Sum)
			}
			if g.Rank() == 1 {
				time.Sleep(50 * time.Millisecond)
				t.Fail(syscall.Kill(os.Getpid(), signal))
			}
			t.Fail(t.Stream().Synchronize(ctx))
		})
	}
}

// timeSums prints the median seconds of a sum, as testdata/allreduce.c does. It waits after each batch of them.
func timeSums(ctx context.Context, g *comm.Group, count, batches, each int) error {
	s := g.Device().DefaultStream()
	return tensor.Do(s, func(t *tensor.Scope) {
		x, samples := t.Zeros(dtype.F32, count), make([]float64, 21)
		for i := range samples {
			g.Barrier(t)
			t.Fail(s.Synchronize(ctx))
			start := time.Now()
			for range batches {
				for range each {
					g.AllReduce(t, x, comm.Sum)
				}
				t.Fail(s.Synchronize(ctx))
			}
			samples[i] = time.Since(start).Seconds() / float64(batches*each)
		}
		slices.Sort(samples)
		if g.Rank() == 0 {
			fmt.Println(samples[len(samples)/2])
		}
	})
}
