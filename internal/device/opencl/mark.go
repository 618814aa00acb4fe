package opencl

import (
	"slices"
	"sync"
	"sync/atomic"
)

// mark is one recording of an event, which is known to have finished as soon as any that follows it has. Some drivers,
// such as rusticl, update an event's own status only later, and a launch's fault would then be missed.
type mark struct {
	finished atomic.Bool
	follows  []*mark // until it has finished; guarded by finishing
}

var finishing sync.Mutex

// finish returns once the mark, and all that it follows, are known to have finished.
func (m *mark) finish() {
	finishing.Lock()
	defer finishing.Unlock()
	order := []*mark{m}
	for i := 0; i < len(order); i++ {
		order = append(order, order[i].follows...)
		order[i].follows = nil
	}
	for _, reached := range slices.Backward(order) { // so that m is the last to show it
		reached.finished.Store(true)
	}
}
