package testenv

import "runtime/metrics"

// AllocatesAtMost ends the test if the process allocates more than that many bytes while f runs. Small
// objects are counted in batches, so a limit should be a megabyte or more.
func AllocatesAtMost(t Failer, limit int, f func()) {
	t.Helper()
	total := func() int {
		sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
		metrics.Read(sample)
		return int(sample[0].Value.Uint64())
	}
	before := total()
	f()
	if used := total() - before; used > limit {
		t.Fatalf("%d bytes were allocated, and %d should do", used, limit)
	}
}
