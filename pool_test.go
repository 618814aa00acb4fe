package accel_test

import (
	"errors"
	"fmt"
	"runtime"
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/backend/sim"
)

func TestAPoolKeepsItsMemoryUntilTheLastHandleCloses(t *testing.T) {
	underEachPolicy(t, func(t *testing.T, _ machine, s *accel.Stream) {
		dev := s.Device()
		pool := must(dev.NewMemoryPool(accel.MemoryPoolOptions{}))
		other := must(pool.Share())
		reserved := func() int64 {
			ok(t, dev.EmptyCache(t.Context()))
			return dev.MemoryStats().Flat()[fmt.Sprintf("reserved_bytes_by_private_pools.0_%d.all.current", pool.ID())]
		}
		b := must(s.WithPool(pool).Alloc(30 * mib))
		address := b.Address()
		b.Free()
		equal(t, held(t, s, 30*mib).Address() == address, false)

		pool.Close()
		pool.Close()
		fails(t, errorOf(s.WithPool(pool).Alloc(1)), accel.ErrFreed, "memory pool 1")
		fails(t, errorOf(pool.Share()), accel.ErrFreed)
		equal(t, reserved(), 30*mib)
		b = filled(s.WithPool(other), 30*mib/4, 7)
		equal(t, b.Address(), address)

		other.Close()
		equal(t, reserved(), 30*mib)
		equal(t, must(first(s, b)), 7)
		b.Free()
		equal(t, reserved(), 0)
		equal(t, len(dev.MemoryStats().ReservedBytesByPool), 0)
	})
}

func TestABufferOfNoStreamIsReusedOnceItsWorkHasFinished(t *testing.T) {
	underEachPolicy(t, func(t *testing.T, m machine, s *accel.Stream) {
		pool := must(s.Device().NewMemoryPool(accel.MemoryPoolOptions{}))
		defer pool.Close()
		b := must(pool.Alloc(t.Context(), mib))
		address, release := b.Address(), m.hold(t, s)
		ok(t, s.Fill(b, []byte{1}))
		b.Free()
		early := must(pool.Alloc(t.Context(), mib))
		defer early.Free()
		release()
		ok(t, s.Synchronize(t.Context()))
		late := must(pool.Alloc(t.Context(), mib))
		defer late.Free()
		equal(t, [...]bool{early.Address() == address, late.Address() == address}, [...]bool{false, true})
	})
}

func TestADroppedPoolIsClosed(t *testing.T) {
	_, s := smallDevice(t, "")
	must(s.WithPool(must(s.Device().NewMemoryPool(accel.MemoryPoolOptions{}))).Alloc(mib)).Free()
	for len(s.Device().MemoryStats().ReservedBytesByPool) > 0 {
		runtime.GC()
		ok(t, s.Device().EmptyCache(t.Context()))
	}
}

func TestPoolMistakes(t *testing.T) {
	m := newMachine(sim.Config{})
	pool := must(must(m.Device(1)).NewMemoryPool(accel.MemoryPoolOptions{}))
	defer pool.Close()
	fails(t, errorOf(m.stream(0).WithPool(pool).Alloc(1)), accel.ErrInvalid, "belongs to sim:1")
	fails(t, errorOf(pool.Alloc(t.Context(), -1)), accel.ErrInvalid, "negative")
	fails(t, errorOf((*accel.MemoryPool)(nil).Alloc(t.Context(), 1)), accel.ErrInvalid, "nil")
	must(m.stream(0).WithPool(pool).WithPool(nil).Alloc(1)).Free()
}

func TestClosedGraphsDoNotPileUp(t *testing.T) {
	underEachPolicy(t, func(t *testing.T, _ machine, s *accel.Stream) {
		out := held(t, s, 4)
		var reserved []int64
		for range 10 {
			g := must(s.Capture(accel.GraphOptions{}, func(s *accel.Stream) error {
				temporary := must(s.Alloc(4))
				defer temporary.Free()
				return errors.Join(s.Fill(temporary, []byte{1}), s.Copy(out, temporary))
			}))
			ok(t, s.Replay(g))
			g.Close()
			ok(t, s.Synchronize(t.Context()))
			reserved = append(reserved, s.Device().MemoryStats().ReservedBytes.All.Current)
		}
		equal(t, reserved[9], reserved[0])
		equal(t, len(s.Device().MemoryStats().ReservedBytesByPool), 1)
	})
}
