package workers

// Away runs f, which may block, on the worker's goroutine. Meanwhile the worker does not count as one of
// the pool, so another may take its place. Afterwards the pool may be over its limit until a turn ends.
func (w *Worker) Away(f func() error) error {
	pool.mu.Lock()
	pool.running--
	hireLocked(int(pool.readyLanes.Load()))
	pool.mu.Unlock()
	defer func() {
		pool.mu.Lock()
		pool.running++
		pool.mu.Unlock()
	}()
	return f()
}
