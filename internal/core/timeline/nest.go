package timeline

import (
	"slices"
	"sync"
)

// Nest is an open range's place among the tracks. The ranges of one track nest, whichever goroutines they are on.
type Nest struct{ track *track }

type track struct {
	number uint64
	open   []*Nest
}

var tracks struct {
	sync.Mutex
	idle  []*track
	count uint64
}

func newTrackLocked() *track {
	tracks.count++
	return &track{number: tracks.count}
}

// Open puts a range on its parent's track, unless another is open inside that. The parent may be nil.
func Open(parent *Nest) *Nest {
	tracks.Lock()
	defer tracks.Unlock()
	n := &Nest{}
	switch last := len(tracks.idle) - 1; {
	case parent != nil && parent.track != nil && parent.track.open[len(parent.track.open)-1] == parent:
		n.track = parent.track
	case last >= 0:
		n.track = tracks.idle[last]
		tracks.idle = tracks.idle[:last]
	default:
		n.track = newTrackLocked()
	}
	n.track.open = append(n.track.open, n)
	return n
}

// Close returns the range's track. One that ends before a range inside it gets a track to itself.
func (n *Nest) Close() uint64 {
	tracks.Lock()
	defer tracks.Unlock()
	t, at := n.track, slices.Index(n.track.open, n)
	n.track = nil
	t.open = slices.Delete(t.open, at, at+1)
	if len(t.open) == 0 {
		tracks.idle = append(tracks.idle, t)
	}
	if at < len(t.open) {
		return newTrackLocked().number
	}
	return t.number
}
