package workers

// RunBlocking runs f, which may block, on the worker's goroutine. Meanwhile the worker does not count as one of
// the pool, so another may take its place. Afterwards the pool may be over its limit until a source returns.
func (w *Worker) RunBlocking(f func() error) error {
	pool.mu.Lock()
	pool.running--
	spawnLocked(int(pool.readySources.Load()))
	pool.mu.Unlock()
	defer func() {
		pool.mu.Lock()
		pool.running++
		pool.mu.Unlock()
	}()
	return f()
}
