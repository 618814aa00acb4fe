package drivertest

import (
	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/ops/testkernels"
	"github.com/accel/accel/tensor"
)

var graphCases = []testCase{
	{"graph/replay", func(t *trial) {
		b := t.filled(t.s, 1000, 1)
		other := t.stream(t.dev)
		g := t.capture(func(s *accel.Stream) {
			for range 10 {
				t.ok(step(s, b, 1, 1))
			}
		})
		t.holds("after the capture", t.s, b, 1)
		t.delay(t.s)
		t.ok(t.s.Replay(g))
		t.ok(other.Replay(g))
		g.Close()
		t.holds("after two replays", other, b, 21)
	}},
	{"graph/copies-and-fills", func(t *trial) {
		in := t.pinned(400)
		out := t.pinned(400)
		g := t.capture(func(s *accel.Stream) {
			temporary := must(s.Alloc(400))
			defer temporary.Free()
			t.ok(s.Copy(temporary, in))
			t.ok(s.Fill(must(temporary.View(200, 200)), []byte{9, 0, 0, 0}))
			t.ok(step(s, temporary, 2, 0))
			t.ok(s.Copy(out, temporary))
		})
		for value := range byte(3) {
			t.ok(t.s.Fill(in, []byte{value, 0, 0, 0}))
			t.ok(t.s.Replay(g))
			t.holds("the copied half", t.s, must(out.View(0, 200)), 2*int32(value))
			t.holds("the filled half", t.s, must(out.View(200, 200)), 18)
		}
	}},
	{"graph/forks", func(t *trial) {
		a := t.filled(t.s, 64, 1)
		b := t.filled(t.s, 64, 0)
		state := t.alloc(t.s, 8)
		g := t.capture(func(s *accel.Stream) {
			side := must(s.Fork())
			t.ok(side.Launch(testkernels.ChurnKernel, []int{1}, accel.Array(state, dtype.I64), accel.Value(2_000_000)))
			t.ok(step(side, a, 2, 0))
			t.ok(s.Copy(b, a))
			t.ok(step(side, a, 1, 1))
			t.ok(step(s, b, 10, 0))
		})
		t.ok(t.s.Replay(g))
		t.ok(t.s.Replay(g))
		t.holds("the first buffer", t.s, a, 7)
		t.holds("the second", t.s, b, 60)
	}},
	{"graph/varying-values", func(t *trial) {
		b := t.filled(t.s, 8, 0)
		digit := 0
		g := t.capture(func(s *accel.Stream) {
			term := make([]accel.Arg, 1)
			t.ok(s.Vary(term, func(values []accel.Arg) error {
				digit++
				values[0] = accel.Value(digit)
				return nil
			}))
			t.ok(step(s, b, 5, 0))
			t.ok(step(s, b, 2, 0))
			t.ok(s.Launch(testkernels.StepKernel, []int{8}, accel.Array(b, dtype.I32), accel.Value(1), term[0]))
		})
		t.delay(t.s)
		for range 4 {
			t.ok(t.s.Replay(g))
		}
		t.holds("the digits", t.s, b, 1234)
	}},
	{"graph/draws", func(t *trial) {
		t.do(func(s *tensor.Scope) {
			generator := accel.NewGenerator(5)
			x := s.Empty(dtype.F32, 2, 37)
			s.UseGenerator(generator)
			draw := func(s *tensor.Scope) {
				s.Uniform(x.Select(0, 0), 0, 1)
				s.Normal(x.Select(0, 1), 0, 1)
			}
			g := s.Capture(accel.GraphOptions{}, draw)
			defer g.Close()
			equal(t, "the offset after the capture", generator.Offset(), 0)
			var drawn [2][]float32
			for way, run := range []func(*tensor.Scope){draw, func(s *tensor.Scope) { s.Replay(g) }} {
				generator.ManualSeed(7)
				for range 3 {
					run(s)
					drawn[way] = append(drawn[way], must(tensor.Read[float32](t.ctx, t.s, x))...)
				}
				equal(t, "the offset", generator.Offset(), 3*2*40)
			}
			same(t, "the replays' draws", drawn[1], drawn[0])
		})
	}},
	{"graph/fault", func(t *trial) {
		index := t.filled(t.s, 4, 0)
		table := t.filled(t.s, 2, 7)
		out := t.alloc(t.s, 16)
		g := t.capture(func(s *accel.Stream) {
			t.ok(s.Launch(testkernels.LookupKernel, []int{4}, accel.Array(out, dtype.I32), accel.Array(index, dtype.I32), accel.Array(table, dtype.I32)))
			t.ok(step(s, out, 2, 0))
		})
		for _, position := range []byte{1, 2, 0, 3, 1} {
			t.ok(t.s.Fill(index, []byte{position, 0, 0, 0}))
			t.ok(t.s.Replay(g))
			if position < 2 {
				t.holds("a sound replay's result", t.s, out, 14)
				continue
			}
			t.fails(t.s.Download(t.ctx, make([]byte, 16), out), accel.ErrFault, "Lookup")
			t.fails(t.s.Synchronize(t.ctx), accel.ErrFault, "Stream.Replay")
		}
	}},
	{"graph/fused", func(t *trial) {
		t.do(func(s *tensor.Scope) {
			random := func(shape ...int) *tensor.Tensor { return s.Uniform(s.Empty(dtype.F32, shape...), -1, 1) }
			x := random(35, 19)
			w := random(19, 33)
			bias := random(33)
			out := random(35, 33)
			layer := func(s *tensor.Scope) {
				h := s.ReLU(s.Add(s.MatMul(x, w), bias))
				s.Into(out).Sub(s.Mul(s.Softmax(h, -1), tensor.Scalar(3)), bias)
			}
			g := s.Capture(accel.GraphOptions{Fuse: true}, layer)
			defer g.Close()
			s.Replay(g)
			t.ok(s.Err())
			fused := must(tensor.Read[float32](t.ctx, t.s, out))
			s.Do(layer)
			same(t, "the fused result", fused, must(tensor.Read[float32](t.ctx, t.s, out)))
			if g.Len() != 3 && g.Len() != 4 { // a product that a vendor's library does stays apart
				t.failf("six operations were fused into %d", g.Len())
			}
		})
	}},
}

func (t *trial) capture(record func(*accel.Stream)) *accel.Graph {
	g := must(t.s.Capture(accel.GraphOptions{}, func(s *accel.Stream) error {
		record(s)
		return nil
	}))
	t.later(g.Close)
	return g
}
