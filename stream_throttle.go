package accel

import "sync/atomic"

// throttle bounds work in flight that the queue's count of operations does not.
type throttle struct {
	sinceMark atomic.Int64
	mark      atomic.Uint64 // a sequence number
}

// admit leaves a mark after each window's worth, and first waits for the last.
func (t *throttle) admit(s *Stream, amount, window int) error {
	return t.admitBy(func(seq uint64) error { return s.queue().Wait(s.ctx, seq) }, s, amount, window)
}

// admitBy is admit with the caller's way to wait for an operation.
func (t *throttle) admitBy(wait func(seq uint64) error, s *Stream, amount, window int) error {
	if t.sinceMark.Add(int64(amount)) <= int64(window) {
		return nil
	}
	if err := wait(t.mark.Load()); err != nil {
		return err
	}
	point, err := s.queue().Mark()
	t.mark.Store(point.Seq())
	t.sinceMark.Store(0)
	return err
}
