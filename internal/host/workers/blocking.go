package workers

// RunBlocking runs f, which may block, on the worker's goroutine. Meanwhile the worker does not count as one of
// the pool, so another may take its place. Afterwards the pool may be over its limit until a source returns.
func (w *Worker) RunBlocking(f func() error) error {
	leavePool()
	defer rejoinPool()
	return f()
}

// leavePool stops counting a worker that is about to block, and has another take its place if a source is ready.
func leavePool() {
	pool.mu.Lock()
	defer pool.mu.Unlock()
	pool.running--
	spawnLocked(int(pool.readySources.Load()))
}

// rejoinPool counts it again. If that makes one too many, the next worker to look for work ends.
func rejoinPool() {
	pool.mu.Lock()
	defer pool.mu.Unlock()
	pool.running++
}
