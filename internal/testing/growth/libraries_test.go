package growth

import (
	"bytes"
	"io"
	"strconv"
	"sync"

	"github.com/accel/accel"
	"github.com/accel/accel/comm"
	"github.com/accel/accel/dtype"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/optim"
	"github.com/accel/accel/safetensors"
	"github.com/accel/accel/tensor"
)

// recorded returns a case that runs under a recorder, and writes what that saw.
func recorded(run func(*trial, int)) func(*trial, int) {
	return func(r *trial, n int) {
		recorder := Must(accel.StartRecorder(accel.RecorderOptions{}))
		run(r, n)
		OK(r, recorder.Stop(r.ctx))
		OK(r, recorder.WriteTable(io.Discard))
		OK(r, recorder.WriteTrace(io.Discard))
	}
}

// optimized returns a case that has an optimizer of n parameters, and their gradients.
func optimized(parameters func(*tensor.Scope, int) []*tensor.Tensor, f func(r *trial, t *tensor.Scope, o *optim.Optimizer, grads []*tensor.Tensor)) func(*trial, int) {
	return func(r *trial, n int) {
		OK(r, tensor.Do(r.s, func(t *tensor.Scope) {
			params, grads := parameters(t, n), parameters(t, n)
			r.start()
			o := Must(optim.New(r.s, params, optim.Adam(0.1)))
			defer o.Free()
			f(r, t, o, grads)
		}))
	}
}

// rows returns views of one flat tensor.
func rows(t *tensor.Scope, n int) []*tensor.Tensor {
	flat := t.Zeros(dtype.F32, n, 16)
	return many(n, func(i int) *tensor.Tensor { return flat.Select(0, i) })
}

func clipAndStep(_ *trial, t *tensor.Scope, o *optim.Optimizer, grads []*tensor.Tensor) {
	optim.ClipGradNorm(t, grads, 1)
	o.Step(t, grads)
}

// asRanks runs f for each rank of a new group, on a goroutine and a stream of its own.
func (r *trial) asRanks(ranks int, f func(t *tensor.Scope, g *comm.Group)) {
	var running sync.WaitGroup
	for _, g := range Must(comm.InProcess(many(ranks, func(int) *accel.Device { return r.dev }), comm.Options{})) {
		running.Go(func() {
			s := r.stream()
			defer s.Close()
			if err := tensor.Do(s, func(t *tensor.Scope) { f(t, g) }); err != nil {
				r.Error(err)
			}
			if err := g.Leave(r.ctx); err != nil {
				r.Error(err)
			}
		})
	}
	running.Wait()
}

var libraryCases = []growthCase{
	{"generators/draws", 2000, streaming, scoped(func(t *tensor.Scope, n int) {
		x := t.Empty(dtype.F32, 16)
		for i := range n {
			t.UseGenerator(accel.NewGenerator(uint64(i)))
			t.Normal(x, 0, 1)
		}
	})},
	{"generators/host/elements", 50000, linear, func(r *trial, n int) {
		g := accel.NewHostGenerator(1)
		OK(r, g.Normal32(make([]float32, n), 0, 1))
		OK(r, g.Permutation(make([]int64, n)))
	}},

	{"recorder/operations", 500, streaming, recorded(func(r *trial, n int) {
		for range n {
			r.useTemporary(r.s, block)
		}
	})},
	{"recorder/streams", 200, linear, recorded(func(r *trial, n int) {
		all := r.streams(n)
		for _, s := range all {
			r.useTemporary(s, block)
		}
		closeAll(all)
	})},
	{"recorder/nested_ranges", 500, linear, recorded(func(r *trial, n int) {
		ctx := r.ctx
		for i := range n {
			inner, span := r.s.StartRange(ctx, strconv.Itoa(i))
			defer span.End()
			ctx = inner
		}
	})},
	{"recorder/overlapping_ranges", 500, linear, recorded(func(r *trial, n int) {
		spans := many(n, func(int) *accel.Range {
			_, span := r.s.StartRange(r.ctx, "request")
			return span
		})
		for _, span := range spans {
			span.End()
		}
	})},

	{"optimizers/step/parameters", 500, linear, optimized(vectors, clipAndStep)},
	{"optimizers/step/views_of_one_tensor", 500, linear, optimized(rows, clipAndStep)},
	{"optimizers/scaled_step/parameters", 500, linear, optimized(vectors, func(r *trial, t *tensor.Scope, o *optim.Optimizer, grads []*tensor.Tensor) {
		scaler := Must(optim.NewScaler(r.s, optim.Scaling()))
		defer scaler.Free()
		scaler.Step(t, o, grads)
		scaler.Update(t)
	})},
	{"optimizers/captured_step/parameters", 500, linear, optimized(vectors, func(_ *trial, t *tensor.Scope, o *optim.Optimizer, grads []*tensor.Tensor) {
		g := t.Capture(fused, func(t *tensor.Scope) { o.Step(t, grads) })
		t.Replay(g)
		g.Close()
	})},
	{"optimizers/saved_and_loaded/parameters", 200, linear, optimized(vectors, func(r *trial, _ *tensor.Scope, o *optim.Optimizer, _ []*tensor.Tensor) {
		var file bytes.Buffer
		OK(r, o.Save(r.ctx, r.s, &file))
		OK(r, o.Load(r.s, &file))
	})},

	{"safetensors/written_and_read/tensors", 500, linear, func(r *trial, n int) {
		var file bytes.Buffer
		OK(r, tensor.Do(r.s, func(t *tensor.Scope) {
			contents := safetensors.Contents{Tensors: map[string]*tensor.Tensor{}, Metadata: map[string]string{}}
			for i, x := range vectors(t, n) {
				contents.Tensors[strconv.Itoa(i)] = x
				contents.Metadata[strconv.Itoa(i)] = "note"
			}
			t.Fail(safetensors.Write(r.ctx, r.s, &file, contents))
		}))
		for _, x := range Must(Must(safetensors.Parse(file.Bytes())).Tensors(r.s)) {
			x.Free()
		}
	}},

	{"collectives/all-reduce/calls", 200, streaming, func(r *trial, n int) {
		r.asRanks(2, func(t *tensor.Scope, g *comm.Group) {
			x := t.Zeros(dtype.F32, 16)
			for range n {
				g.AllReduce(t, x, comm.Sum)
			}
		})
	}},
	{"collectives/all-reduce/elements", 1 << 20, linear, func(r *trial, n int) {
		r.asRanks(2, func(t *tensor.Scope, g *comm.Group) { g.AllReduce(t, t.Zeros(dtype.F32, n), comm.Sum) })
	}},
	// In each call every rank checks that every other has made the same one.
	{"collectives/all-reduce/ranks", 10, allPairs, func(r *trial, n int) {
		r.asRanks(n, func(t *tensor.Scope, g *comm.Group) { g.AllReduce(t, t.Zeros(dtype.F32, 16), comm.Sum) })
	}},
	{"collectives/broadcast_and_barrier/ranks", 10, allPairs, func(r *trial, n int) {
		r.asRanks(n, func(t *tensor.Scope, g *comm.Group) {
			g.Broadcast(t, t.Zeros(dtype.F32, 16), 0)
			g.Barrier(t)
		})
	}},
	{"collectives/sends", 200, streaming, func(r *trial, n int) {
		r.asRanks(2, func(t *tensor.Scope, g *comm.Group) {
			pair, other := vectors(t, 2), 1-g.Rank()
			for range n {
				g.SendReceive(t, pair[0], other, pair[1], other)
			}
		})
	}},
	{"collectives/subgroups", 100, linear, func(r *trial, n int) {
		r.asRanks(2, func(t *tensor.Scope, g *comm.Group) {
			for range n {
				Must(g.Subgroup(r.ctx, 0, 1)).Barrier(t)
			}
		})
	}},
}
