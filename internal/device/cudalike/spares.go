package cudalike

import "sync"

// graphSpares has what closed graphs leave to later ones. Destroying a BLAS handle would synchronise the device, which
// spoils any capture on it, and freeing memory would wait for every stream.
type graphSpares struct {
	streams spareList[stream] // each with a BLAS handle
	records spareList[memory]
}

type spareList[T any] struct {
	mu    sync.Mutex
	items []*T
}

func (l *spareList[T]) put(item *T) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.items = append(l.items, item)
}

// take returns nil if there is none.
func (l *spareList[T]) take() *T {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.items) == 0 {
		return nil
	}
	last := l.items[len(l.items)-1]
	l.items = l.items[:len(l.items)-1]
	return last
}
