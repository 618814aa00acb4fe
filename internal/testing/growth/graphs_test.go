package growth

import (
	"io"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/tensor"
)

// scoped returns a case that runs in a scope.
func scoped(f func(t *tensor.Scope, n int)) func(*trial, int) {
	return func(r *trial, n int) { OK(r, tensor.Do(r.s, func(t *tensor.Scope) { f(t, n) })) }
}

func vectors(t *tensor.Scope, n int) []*tensor.Tensor {
	return many(n, func(int) *tensor.Tensor { return t.Zeros(dtype.F32, 16) })
}

var scopeCases = []growthCase{
	{"scopes/tensors", 2000, linear, scoped(func(t *tensor.Scope, n int) { vectors(t, n) })},
	{"scopes/in_turn", 2000, streaming, scoped(func(t *tensor.Scope, n int) {
		for range n {
			t.Do(func(t *tensor.Scope) { vectors(t, 1) })
		}
	})},
	{"scopes/nested", 1000, linear, scoped(func(t *tensor.Scope, n int) {
		var nest func(t *tensor.Scope, depth int) *tensor.Tensor
		nest = func(t *tensor.Scope, depth int) *tensor.Tensor {
			x := t.Zeros(dtype.F32, 16)
			if depth > 0 {
				t.Do(func(t *tensor.Scope) { x = t.Keep(nest(t, depth-1)) })
			}
			return x
		}
		nest(t, n)
	})},
	{"scopes/kept_in_order", 6000, linear, scoped(func(t *tensor.Scope, n int) {
		t.Do(func(t *tensor.Scope) {
			for _, x := range many(n, func(int) *tensor.Tensor { return t.Empty(dtype.F32, 4) }) {
				t.Keep(x)
			}
		})
	})},
	{"scopes/kept_at_random", 2000, linear, scoped(func(t *tensor.Scope, n int) {
		t.Do(func(t *tensor.Scope) {
			for _, x := range shuffled(vectors(t, n)) {
				t.Keep(x)
			}
		})
	})},
	{"scopes/freed_at_random", 2000, linear, scoped(func(t *tensor.Scope, n int) {
		for _, x := range shuffled(vectors(t, n)) {
			t.Free(x)
		}
	})},
	{"scopes/replaced", 1000, linear, scoped(func(t *tensor.Scope, n int) {
		for _, x := range vectors(t, n) {
			t.Neg(x)
			t.Free(x)
		}
	})},
}

func (r *trial) capture(options accel.GraphOptions, record func(s *accel.Stream)) *accel.Graph {
	return Must(r.s.Capture(options, func(s *accel.Stream) error {
		record(s)
		return nil
	}))
}

// replayed returns a case that captures a graph, replays it once and closes it.
func replayed(options accel.GraphOptions, record func(t *tensor.Scope, n int)) func(*trial, int) {
	return scoped(func(t *tensor.Scope, n int) {
		g := t.Capture(options, func(t *tensor.Scope) { record(t, n) })
		t.Replay(g)
		g.Close()
	})
}

func strictly(run func(*trial, int)) func(*trial, int) {
	return func(r *trial, n int) {
		r.dev.SetStrict(true)
		run(r, n)
	}
}

var plain, fused = accel.GraphOptions{}, accel.GraphOptions{Fuse: true}

func chain(t *tensor.Scope, n int) {
	x := t.Zeros(dtype.F32, 16)
	for range n {
		x = t.Neg(x)
	}
	t.Keep(x)
}

// longLived keeps every temporary in use until the second half.
func longLived(t *tensor.Scope, n int) {
	sum := t.Keep(t.Zeros(dtype.F32, 16))
	for _, x := range vectors(t, n) {
		t.Into(sum).Add(sum, x)
	}
}

func rowsOfOne(t *tensor.Scope, n int) {
	x := t.Keep(t.Zeros(dtype.F32, 2*n, 16))
	for _, row := range shuffled(many(n, func(i int) *tensor.Tensor { return x.Select(0, 2*i) })) {
		t.Into(row).Neg(row)
	}
	t.Keep(t.Neg(x))
}

// forks has n streams read one tensor, and then joins them and overwrites it.
func forks(t *tensor.Scope, n int) {
	x := t.Zeros(dtype.F32, 16)
	all := many(n, func(int) *accel.Stream { return Must(t.Stream().Fork()) })
	for _, fork := range all {
		t.On(fork, func(t *tensor.Scope) { t.Neg(t.Neg(x)) })
		t.Fail(t.Stream().WaitStream(fork))
	}
	closeAll(all)
	t.Into(x).Neg(x)
}

// diamonds forks and joins n times in turn.
func diamonds(t *tensor.Scope, n int) {
	x := t.Keep(t.Zeros(dtype.F32, 16))
	for range n {
		var left *tensor.Tensor
		fork := Must(t.Stream().Fork())
		t.On(fork, func(t *tensor.Scope) { left = t.Keep(t.Neg(x)) })
		right := t.Abs(x)
		t.Fail(t.Stream().WaitStream(fork))
		fork.Close()
		t.Into(x).Add(left, right)
	}
}

var graphCases = []growthCase{
	{"graphs/nodes", 2000, streaming, replayed(plain, func(t *tensor.Scope, n int) {
		x := t.Zeros(dtype.F32, 16)
		for range n {
			t.Into(x).Neg(x)
		}
	})},
	{"graphs/nodes_of_two_streams", 1000, streaming, replayed(plain, func(t *tensor.Scope, n int) {
		pair, fork := vectors(t, 2), Must(t.Stream().Fork())
		defer fork.Close()
		for range n {
			t.Into(pair[0]).Neg(pair[0])
			t.On(fork, func(t *tensor.Scope) { t.Into(pair[1]).Neg(pair[1]) })
		}
	})},
	{"graphs/chained_temporaries", 1000, streaming, replayed(plain, chain)},
	{"graphs/long-lived_temporaries", 1000, linear, replayed(plain, longLived)},
	{"graphs/temporaries_of_many_sizes", 1000, streaming, replayed(plain, func(t *tensor.Scope, n int) {
		for i := range n {
			t.Neg(t.Zeros(dtype.F32, 1+i*37%1000))
		}
	})},
	{"graphs/results", 1000, linear, replayed(plain, func(t *tensor.Scope, n int) {
		for _, x := range vectors(t, n) {
			t.Keep(x)
		}
	})},
	{"graphs/views", 1000, linear, replayed(plain, rowsOfOne)},
	{"graphs/views_written_and_whole_read", 500, linear, replayed(plain, func(t *tensor.Scope, n int) {
		x, first := t.Keep(t.Zeros(dtype.F32, n, 16)), t.Zeros(dtype.I64, 1)
		for i := range n {
			t.Copy(x.Slice(0, i, i+1), t.IndexSelect(x, 0, first))
		}
	})},
	{"graphs/forks", 500, linear, replayed(plain, forks)},
	{"graphs/forks_in_turn", 500, streaming, replayed(plain, diamonds)},
	{"graphs/strict/forks", 300, linear, strictly(replayed(plain, forks))},
	{"graphs/strict/forks_in_turn", 300, streaming, strictly(replayed(plain, diamonds))},
	{"graphs/varying_values", 1000, streaming, replayed(plain, func(t *tensor.Scope, n int) {
		x := t.Zeros(dtype.F32, 16)
		for range n {
			t.Into(x).Add(x, t.Vary(func() float64 { return 1 }))
		}
	})},
	{"graphs/random_draws", 1000, streaming, replayed(plain, func(t *tensor.Scope, n int) {
		x := t.Empty(dtype.F32, 16)
		for range n {
			t.Uniform(x, 0, 1)
		}
	})},
	{"graphs/fused/chain", 500, streaming, replayed(fused, chain)},
	{"graphs/fused/long-lived_temporaries", 500, linear, replayed(fused, longLived)},
	{"graphs/fused/views", 500, linear, replayed(fused, rowsOfOne)},
	{"graphs/fused/forks", 300, linear, replayed(fused, forks)},
	{"graphs/fused/readers_of_one", 500, linear, replayed(fused, func(t *tensor.Scope, n int) {
		x := t.Neg(t.Zeros(dtype.F32, 16))
		for range n {
			t.Keep(t.Abs(x))
		}
	})},
	{"graphs/drawn/nodes", 1000, linear, scoped(func(t *tensor.Scope, n int) {
		g := t.Capture(plain, func(t *tensor.Scope) { chain(t, n) })
		t.Fail(g.WriteDOT(io.Discard))
		g.Close()
	})},
	{"graphs/replays", 3000, streaming, func(r *trial, n int) {
		g := r.capture(plain, func(s *accel.Stream) { r.useTemporary(s, block) })
		defer g.Close()
		for range n {
			OK(r, r.s.Replay(g))
		}
	}},
	{"graphs/replays/streams", 300, linear, func(r *trial, n int) {
		g := r.capture(plain, func(s *accel.Stream) { r.useTemporary(s, block) })
		defer g.Close()
		all := r.streams(n)
		for _, s := range all {
			OK(r, s.Replay(g))
		}
		closeAll(all)
	}},
	{"graphs/inputs", 1000, linear, func(r *trial, n int) {
		inputs := r.buffers(n)
		defer freeAll(inputs)
		g := r.capture(plain, func(s *accel.Stream) {
			for _, b := range inputs {
				r.fill(s, b)
			}
		})
		defer g.Close()
		OK(r, r.s.Replay(g))
	}},
	{"graphs/forks_of_forks", 500, linear, func(r *trial, n int) {
		r.capture(plain, func(s *accel.Stream) {
			for range n {
				s = Must(s.Fork())
				defer s.Close()
				r.useTemporary(s, block)
			}
		}).Close()
	}},
	{"graphs/forks_joined_in_rounds", 200, linear, func(r *trial, n int) {
		r.capture(plain, func(main *accel.Stream) {
			all := many(n, func(int) *accel.Stream { return Must(main.Fork()) })
			for range 3 {
				for _, s := range all {
					OK(r, s.WaitStream(main))
					r.useTemporary(s, block)
				}
				for _, s := range all {
					OK(r, main.WaitStream(s))
				}
			}
			closeAll(all)
		}).Close()
	}},
	{"graphs/unjoined_forks", 500, linear, func(r *trial, n int) {
		r.capture(plain, func(s *accel.Stream) {
			for range n {
				fork := Must(s.Fork())
				r.useTemporary(fork, block)
				fork.Close()
			}
		}).Close()
	}},
	{"graphs/temporary_read_by_forks", 300, linear, func(r *trial, n int) {
		r.capture(plain, func(s *accel.Stream) {
			shared := many(2, func(int) *accel.Buffer { return Must(s.Alloc(block)) })
			defer freeAll(shared)
			for _, b := range shared {
				r.fill(s, b)
				for _, fork := range many(n, func(int) *accel.Stream { return Must(s.Fork()) }) {
					private := Must(fork.Alloc(block))
					OK(r, fork.Copy(private, b))
					OK(r, s.WaitStream(fork))
					private.Free()
					fork.Close()
				}
			}
		}).Close()
	}},
	{"graphs/closed_in_turn", 50, streaming, func(r *trial, n int) {
		for range n {
			g := r.capture(plain, func(s *accel.Stream) { r.useTemporary(s, block) })
			OK(r, r.s.Replay(g))
			g.Close()
		}
	}},
	{"graphs/open_at_once", 100, linear, func(r *trial, n int) {
		closeAll(many(n, func(int) *accel.Graph {
			return r.capture(plain, func(s *accel.Stream) { r.useTemporary(s, block) })
		}))
	}},
	{"graphs/sharing_a_pool", 500, streaming, func(r *trial, n int) {
		pool := r.pool()
		defer pool.Close()
		all := many(n, func(int) *accel.Graph {
			return r.capture(accel.GraphOptions{Pool: pool}, func(s *accel.Stream) { r.useTemporary(s, block) })
		})
		for _, g := range all {
			OK(r, r.s.Replay(g))
		}
		closeAll(all)
	}},
	{"graphs/sharing_a_pool/ever_larger", 100, linear, func(r *trial, n int) {
		pool := r.pool()
		defer pool.Close()
		closeAll(many(n, func(i int) *accel.Graph {
			return r.capture(accel.GraphOptions{Pool: pool}, func(s *accel.Stream) { r.useTemporary(s, (i+1)*block) })
		}))
	}},
}
