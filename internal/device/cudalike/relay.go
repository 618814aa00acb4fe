package cudalike

import "github.com/accel/accel/driver"

// relay is a stream of a peer that does some of a queue's copies for it, under [Constants.CopiesOnOwner].
type relay struct {
	stream
	start *event // of the queue's device
	end   *event
}

// copierOf returns the device that must do a copy: that of the source, or if that is pinned, of the destination.
func copierOf(dst, src driver.Span) *device {
	if from := memoryOf(src.Memory); !from.pinned {
		return from.device
	}
	return memoryOf(dst.Memory).device
}

func (q *queue) relayOn(peer *device) (*relay, error) {
	if r := q.relays[peer]; r != nil {
		return r, nil
	}
	flags := peer.api.UntimedEventFlags
	r := &relay{stream: stream{device: peer}, start: q.device.newEvent(flags), end: peer.newEvent(flags)}
	if err := peer.withContext(func() error { return r.create(0) }); err != nil {
		return nil, err
	}
	if q.relays == nil {
		q.relays = map[*device]*relay{}
	}
	q.relays[peer] = r
	return r, nil
}

// copyOn has a peer do a copy, after the queue's earlier work and before its later work.
func (q *queue) copyOn(peer *device, dst, src driver.Span) error {
	r, err := q.relayOn(peer)
	if err != nil {
		return err
	}
	if err := q.device.withContext(func() error { return r.start.record(q.handle) }); err != nil {
		return err
	}
	err = peer.withContext(func() error {
		if err := peer.api.StreamWait.DoQuick(r.handle, r.start.Handle, 0); err != nil {
			return err
		}
		if err := r.copy(dst, src); err != nil {
			return err
		}
		return r.end.record(r.handle)
	})
	if err != nil {
		return err
	}
	return q.Wait(r.end)
}
