package drivertest

import (
	"errors"
	"fmt"
	"runtime"
	"sync"

	"github.com/accel/accel"
)

var streamCases = []testCase{
	{"stream/identity", func(t *trial) {
		other := t.stream(t.dev)
		t.require(!other.Equal(t.s) && !other.Equal(t.dev.DefaultStream()), "a new stream equals an open one")
		t.require(must(t.dev.Stream(other.ID())).Equal(other), "looking a stream up by ID gave another")
		t.ok(other.Synchronize(t.ctx))
		t.require(must(other.Query()), "an idle stream is busy")
		other.Close()
		t.fails(errorOf(t.dev.Stream(other.ID())), accel.ErrInvalid)
		t.fails(errorOf(other.Alloc(1)), accel.ErrFreed)
	}},

	{"stream/priorities", func(t *trial) {
		p := t.dev.Properties()
		for asked, want := range map[int]int{-1000: p.HighestPriority, 0: 0, 1000: p.LowestPriority} {
			s := must(t.dev.NewStream(accel.StreamOptions{Priority: asked}))
			t.later(s.Close)
			equal(t, "priority", s.Priority(), want)
			b := t.filled(s, 10, 2)
			t.ok(step(s, b, 3, 1))
			t.holds("a stream's work", s, b, 7)
		}
	}},

	{"stream/order", func(t *trial) {
		b := t.filled(t.s, 3, 1)
		want := int32(1)
		for i := range int32(1200) {
			t.ok(step(t.s, b, 3, i))
			want = want*3 + i
		}
		t.holds("1200 steps in order", t.s, b, want)
		t.require(must(t.s.Query()), "the stream is busy after a download")
	}},

	{"stream/close-finishes-work", func(t *trial) {
		s := t.stream(t.dev)
		b := t.filled(t.s, 100, 5)
		t.delay(s)
		t.ok(step(s, b, 2, 1))
		s.Close()
		t.holds("a closed stream's work", t.s, b, 11)
	}},

	{"stream/any-goroutine", func(t *trial) {
		const goroutines, rounds = 16, 20
		shared := t.filled(t.s, 64, 0)
		failures := make([]error, goroutines)
		var group sync.WaitGroup
		for i := range goroutines {
			group.Go(func() { failures[i] = addFromNewStreams(t, shared, rounds) })
		}
		group.Wait()
		t.ok(errors.Join(failures...))
		t.holds("the sum from every goroutine", t.s, shared, goroutines*rounds)
	}},
}

// addFromNewStreams changes thread as often as it can, and uses only the trial's context and device.
func addFromNewStreams(t *trial, shared *accel.Buffer, rounds int) error {
	for round := range rounds {
		s, err := t.dev.NewStream(accel.StreamOptions{})
		if err != nil {
			return err
		}
		runtime.Gosched()
		own, err := s.Alloc(4)
		got := []int32{int32(round)}
		err = errors.Join(err, s.Upload(own, bytesOf(got)), step(s, own, 2, 1), step(s, shared, 1, 1))
		runtime.Gosched()
		err = errors.Join(err, s.Download(t.ctx, bytesOf(got), own))
		own.Free()
		s.Close()
		if err == nil && got[0] != int32(2*round+1) {
			err = fmt.Errorf("round %d gave %d", round, got[0])
		}
		if err != nil {
			return err
		}
	}
	return nil
}
