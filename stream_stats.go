package accel

// StreamStats is the state of a device's streams.
type StreamStats struct {
	Open   int   // streams now, with the default one
	Opened int64 // streams ever
	Busy   int   // those with unfinished work, closed ones too

	Operations    int64 // launches, copies, fills and waits that have been queued
	InsertedWaits int64 // for work that the program had not ordered a stream after
}

// StreamStats returns the statistics of the device's streams. It never waits, and strict
// mode does not take it for the program having seen work finish.
func (d *Device) StreamStats() StreamStats {
	if d.check() != nil {
		return StreamStats{}
	}
	d.streams.mu.Lock()
	stats := StreamStats{Open: len(d.streams.open), Opened: int64(d.streams.nextID), InsertedWaits: d.insertedWaits.Load()}
	d.streams.mu.Unlock()
	for _, pooled := range d.streams.all() {
		operations, busy := pooled.queue.Activity()
		stats.Operations += int64(operations)
		if busy {
			stats.Busy++
		}
	}
	return stats
}
