package growth

import (
	"bytes"
	"io"
	"math/rand/v2"
	"runtime"
	"slices"

	"github.com/accel/accel"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/memprofile"
	"github.com/accel/accel/snapshot"
)

func shuffled[T any](all []T) []T {
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	return all
}

// fragment leaves n free blocks in a stream's cache, and returns the buffers between them.
func fragment(s *accel.Stream, n, size int) (between []*accel.Buffer) {
	all := many(2*n, func(int) *accel.Buffer { return Must(s.Alloc(size)) })
	for pair := range slices.Chunk(all, 2) {
		pair[0].Free()
		between = append(between, pair[1])
	}
	return between
}

func (r *trial) pool() *accel.MemoryPool { return Must(r.dev.NewMemoryPool(accel.MemoryPoolOptions{})) }

func (r *trial) recordHistory() {
	OK(r, r.dev.RecordMemoryHistory(accel.HistoryOptions{Mode: accel.HistoryFull, Clear: true}))
}

// fillParts writes every other block of one buffer, in a random order.
func fillParts(r *trial, n int) {
	b := Must(r.s.Alloc(2 * n * block))
	defer b.Free()
	for _, view := range shuffled(many(n, func(i int) *accel.Buffer { return part(b, 2*i) })) {
		r.fill(r.s, view)
	}
}

var bufferCases = []growthCase{
	{"buffers/views", 3000, linear, fillParts},
	{"buffers/strict/views", 2000, linear, func(r *trial, n int) {
		r.dev.SetStrict(true)
		fillParts(r, n)
	}},
	{"buffers/strict/streams", 300, linear, func(r *trial, n int) {
		r.dev.SetStrict(true)
		b := Must(r.s.Alloc(block))
		defer b.Free()
		all, last := r.streams(n), r.s
		for _, s := range all {
			OK(r, s.WaitStream(last))
			r.fill(s, b)
			last = s
		}
		closeAll(all)
	}},
	{"buffers/strict/readers", 300, linear, func(r *trial, n int) {
		r.dev.SetStrict(true)
		weights := Must(r.s.Alloc(block))
		defer weights.Free()
		for range n {
			s := Must(r.s.Fork())
			b := Must(s.Alloc(block))
			OK(r, s.Copy(b, weights))
			b.Free()
			s.Close()
		}
	}},
	{"buffers/pinned", 3000, linear, func(r *trial, n int) {
		freeAll(shuffled(many(n, func(int) *accel.Buffer { return Must(r.dev.AllocPinned(r.ctx, block)) })))
	}},
	{"buffers/leaked", 3000, linear, func(r *trial, n int) {
		r.buffers(n)
		for r.dev.MemoryStats().AllocatedBytes.All.Current > 0 {
			runtime.GC()
		}
	}},
	{"buffers/uploads", 2000, streaming, func(r *trial, n int) {
		b := Must(r.s.Alloc(block))
		defer b.Free()
		data := make([]byte, block)
		for range n {
			OK(r, r.s.Upload(b, data))
		}
	}},
	{"buffers/transfer/bytes", 4 << 20, streaming, func(r *trial, n int) {
		b := Must(r.s.Alloc(n))
		defer b.Free()
		data := bytes.Repeat([]byte{1}, n)
		r.start()
		OK(r, r.s.Upload(b, data))
		OK(r, r.s.Download(r.ctx, data, b))
	}},

	{"history/events", 2000, linear, func(r *trial, n int) {
		r.recordHistory()
		freeAll(r.buffers(n))
	}},
	{"history/snapshot_written_and_read/buffers", 1000, linear, func(r *trial, n int) {
		r.recordHistory()
		defer freeAll(fragment(r.s, n, block))
		r.start()
		var file bytes.Buffer
		OK(r, Must(r.dev.MemorySnapshot()).Write(&file))
		Must(snapshot.Read(&file))
	}},
	{"history/profile/buffers", 2000, linear, func(r *trial, n int) {
		r.recordHistory()
		defer freeAll(r.buffers(n))
		r.start()
		OK(r, memprofile.Write(io.Discard, r.dev))
	}},
}

// allocatorCases returns each of policyCases under each policy.
func allocatorCases() (all []growthCase) {
	for _, policy := range []accel.AllocatorPolicy{accel.PagedPolicy, accel.PyTorchPolicy} {
		for _, c := range policyCases {
			all = append(all, growthCase{string(policy) + "/" + c.name, c.n, c.want, func(r *trial, n int) {
				OK(r, r.dev.SetAllocatorSettings(accel.AllocatorSettings{Policy: policy}))
				c.run(r, n)
			}})
		}
	}
	return all
}

// large is the size of a buffer that has pages or a segment to itself. The cases do not touch them.
const large = 2 << 20

var policyCases = []growthCase{
	{"freed_oldest_first", 3000, linear, func(r *trial, n int) { freeAll(r.buffers(n)) }},
	{"freed_newest_first", 3000, linear, func(r *trial, n int) {
		all := r.buffers(n)
		slices.Reverse(all)
		freeAll(all)
	}},
	{"freed_at_random", 3000, linear, func(r *trial, n int) {
		freeAll(shuffled(many(n, func(i int) *accel.Buffer { return Must(r.s.Alloc(block * (1 + i%7))) })))
	}},
	{"large_buffers", 100, linear, func(r *trial, n int) {
		freeAll(shuffled(many(n, func(int) *accel.Buffer { return Must(r.s.Alloc(large)) })))
	}},
	{"freed_after_use_on_another_stream", 2000, linear, func(r *trial, n int) {
		other := r.stream()
		defer other.Close()
		for range n {
			b := Must(r.s.Alloc(block))
			r.fill(other, b)
			b.Free()
		}
	}},
	{"allocation/streams_with_frees_pending", 200, linear, func(r *trial, n int) {
		gate := r.stream()
		defer gate.Close()
		defer r.hold(gate)()
		forks := many(n, func(int) *accel.Stream { return Must(gate.Fork()) })
		defer closeAll(forks)
		for _, fork := range forks {
			b := Must(r.s.Alloc(block))
			r.fill(fork, b)
			b.Free()
		}
	}},
	{"allocation/free_blocks", 2000, constant, func(r *trial, n int) {
		other := r.stream()
		defer other.Close()
		defer freeAll(fragment(r.s, n, block))
		defer freeAll(fragment(other, n, block))
		r.start()
		freeAll(many(200, func(int) *accel.Buffer { return Must(r.s.Alloc(large / 4)) }))
		r.stop()
	}},
	{"allocation/streams_with_caches", 100, constant, func(r *trial, n int) {
		all := r.streams(n)
		defer closeAll(all)
		defer freeAll(many(n, func(i int) *accel.Buffer { return Must(all[i].Alloc(block)) }))
		r.start()
		freeAll(many(200, func(int) *accel.Buffer { return Must(r.s.Alloc(large / 4)) }))
		r.stop()
	}},
	{"empty_cache/free_blocks", 2000, linear, func(r *trial, n int) {
		defer freeAll(fragment(r.s, n, block))
		r.start()
		OK(r, r.dev.EmptyCache(r.ctx))
	}},
	{"empty_cache/large_free_blocks", 50, linear, func(r *trial, n int) {
		defer freeAll(fragment(r.s, n, large))
		r.start()
		OK(r, r.dev.EmptyCache(r.ctx))
	}},
	{"out_of_memory/buffers", 2000, linear, func(r *trial, n int) {
		defer freeAll(fragment(r.s, n, block))
		r.start()
		Fails(r, ErrorOf(r.s.Alloc(r.dev.Properties().TotalMemory+1)), accel.ErrOutOfMemory)
		r.stop()
	}},
	{"statistics/buffers", 2000, constant, func(r *trial, n int) {
		defer freeAll(fragment(r.s, n, block))
		r.start()
		for range 1000 {
			r.dev.MemoryStats()
		}
		r.stop()
	}},
	{"pools/open_at_once", 100, linear, func(r *trial, n int) {
		pools := many(n, func(int) *accel.MemoryPool { return r.pool() })
		freeAll(many(n, func(i int) *accel.Buffer { return Must(r.s.WithPool(pools[i]).Alloc(block)) }))
		closeAll(pools)
		OK(r, r.dev.EmptyCache(r.ctx))
	}},
	{"pools/closed_in_turn", 200, streaming, func(r *trial, n int) {
		for range n {
			pool := r.pool()
			Must(pool.Alloc(r.ctx, block)).Free()
			pool.Close()
		}
	}},
	{"pools/closed_with_a_buffer_left", 100, linear, func(r *trial, n int) {
		freeAll(many(n, func(int) *accel.Buffer {
			pool := r.pool()
			defer pool.Close()
			return Must(pool.Alloc(r.ctx, block))
		}))
	}},
	{"pools/streams_of_one", 100, linear, func(r *trial, n int) {
		pool, all := r.pool(), r.streams(n)
		freeAll(many(n, func(i int) *accel.Buffer { return Must(all[i].WithPool(pool).Alloc(block)) }))
		closeAll(all)
		pool.Close()
	}},
}
