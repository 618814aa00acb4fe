package timeline

import "sync"

// Nest is an open range's place among the tracks. The ranges of one track nest, whichever goroutines they are on.
type Nest struct {
	track        *track
	outer, inner *Nest // the nearest open ones on the track
}

type track struct{ number uint64 }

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
	case parent != nil && parent.track != nil && parent.inner == nil:
		n.track = parent.track
		n.outer, parent.inner = parent, n
	case last >= 0:
		n.track = tracks.idle[last]
		tracks.idle = tracks.idle[:last]
	default:
		n.track = newTrackLocked()
	}
	return n
}

// Close returns the range's track. One that ends before a range inside it gets a track to itself.
func (n *Nest) Close() uint64 {
	tracks.Lock()
	defer tracks.Unlock()
	t, outer, inner := n.track, n.outer, n.inner
	*n = Nest{}
	if outer != nil {
		outer.inner = inner
	}
	if inner != nil {
		inner.outer = outer
		return newTrackLocked().number
	}
	if outer == nil {
		tracks.idle = append(tracks.idle, t)
	}
	return t.number
}
