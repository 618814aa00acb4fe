package accel

// Abandon gives up the work that is queued on the stream, as for a request that has been cancelled. It does not wait, and
// the stream stays usable. Each operation that it keeps from finishing is a fault that matches [ErrAbandoned], so what
// that writes is spoiled. Results that were finished stay good.
//
// On cpu and sim, an operation that has not started is dropped, and one that is running stops at the end of its current
// piece. A host function is still called, since others may be waiting for it, but has the fault as its inputFault.
// Waits and events keep their places, and forks are streams of their own.
//
// A vendor's driver cannot give back what it has taken, so on the other backends the work runs to its end, and its
// results are good.
func (s *Stream) Abandon() error {
	return s.doUncaptured("Stream.Abandon", func() error {
		q := s.queue()
		if !q.CanAbandon() {
			return nil
		}
		last := q.Now().Seq()
		if err := s.check(); err != nil { // had it closed meanwhile, the latest work could be another stream's
			return err
		}
		q.Abandon(s.state.firstSeq, last)
		return nil
	})
}
