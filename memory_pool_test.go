package accel_test

import (
	"errors"
	"fmt"
	"runtime"
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/backend/sim"
	. "github.com/accel/accel/internal/testing/testenv"
)

func TestAPoolKeepsItsMemoryUntilTheLastHandleCloses(t *testing.T) {
	underEachPolicy(t, func(t *testing.T, _ machine, s *accel.Stream) {
		dev := s.Device()
		pool := Must(dev.NewMemoryPool(accel.MemoryPoolOptions{}))
		other := Must(pool.Share())
		reserved := func() int64 {
			OK(t, dev.EmptyCache(t.Context()))
			return dev.MemoryStats().Flat()[fmt.Sprintf("reserved_bytes_by_private_pools.0_%d.all.current", pool.ID())]
		}
		b := Must(s.WithPool(pool).Alloc(30 * mib))
		address := b.Address()
		b.Free()
		Equal(t, held(t, s, 30*mib).Address() == address, false)

		pool.Close()
		pool.Close()
		Fails(t, ErrorOf(s.WithPool(pool).Alloc(1)), accel.ErrFreed, "memory pool 1")
		Fails(t, ErrorOf(pool.Share()), accel.ErrFreed)
		Equal(t, reserved(), 30*mib)
		b = filled(s.WithPool(other), 30*mib/4, 7)
		Equal(t, b.Address(), address)

		other.Close()
		Equal(t, reserved(), 30*mib)
		Equal(t, Must(first(s, b)), 7)
		b.Free()
		Equal(t, reserved(), 0)
		Equal(t, len(dev.MemoryStats().ReservedBytesByPool), 0)
	})
}

func TestABufferOfNoStreamIsReusedOnceItsWorkHasFinished(t *testing.T) {
	underEachPolicy(t, func(t *testing.T, m machine, s *accel.Stream) {
		pool := Must(s.Device().NewMemoryPool(accel.MemoryPoolOptions{}))
		defer pool.Close()
		b := Must(pool.Alloc(t.Context(), mib))
		address, release := b.Address(), m.hold(t, s)
		OK(t, s.Fill(b, []byte{1}))
		b.Free()
		early := Must(pool.Alloc(t.Context(), mib))
		defer early.Free()
		release()
		OK(t, s.Synchronize(t.Context()))
		late := Must(pool.Alloc(t.Context(), mib))
		defer late.Free()
		Equal(t, [...]bool{early.Address() == address, late.Address() == address}, [...]bool{false, true})
	})
}

func TestADroppedPoolIsClosed(t *testing.T) {
	_, s := smallDevice(t, "")
	Must(s.WithPool(Must(s.Device().NewMemoryPool(accel.MemoryPoolOptions{}))).Alloc(mib)).Free()
	for len(s.Device().MemoryStats().ReservedBytesByPool) > 0 {
		runtime.GC()
		OK(t, s.Device().EmptyCache(t.Context()))
	}
}

func TestPoolMistakes(t *testing.T) {
	m := newMachine(sim.Config{})
	pool := Must(Must(m.Device(1)).NewMemoryPool(accel.MemoryPoolOptions{}))
	defer pool.Close()
	Fails(t, ErrorOf(m.stream(0).WithPool(pool).Alloc(1)), accel.ErrInvalid, "belongs to sim:1")
	Fails(t, ErrorOf(pool.Alloc(t.Context(), -1)), accel.ErrInvalid, "negative")
	Fails(t, ErrorOf((*accel.MemoryPool)(nil).Alloc(t.Context(), 1)), accel.ErrInvalid, "nil")
	Must(m.stream(0).WithPool(pool).WithPool(nil).Alloc(1)).Free()
}

func TestClosedGraphsDoNotPileUp(t *testing.T) {
	underEachPolicy(t, func(t *testing.T, _ machine, s *accel.Stream) {
		out := held(t, s, 4)
		var reserved []int64
		for range 10 {
			g := Must(s.Capture(accel.GraphOptions{}, func(s *accel.Stream) error {
				temporary := Must(s.Alloc(4))
				defer temporary.Free()
				return errors.Join(s.Fill(temporary, []byte{1}), s.Copy(out, temporary))
			}))
			OK(t, s.Replay(g))
			g.Close()
			OK(t, s.Synchronize(t.Context()))
			reserved = append(reserved, s.Device().MemoryStats().ReservedBytes.All.Current)
		}
		Equal(t, reserved[9], reserved[0])
		Equal(t, len(s.Device().MemoryStats().ReservedBytesByPool), 1)
	})
}
