// Package commtest is the conformance suite of package comm. Every rank of a group runs it, whatever the transport.
package commtest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/accel/accel"
	"github.com/accel/accel/comm"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/tensor"
)

// EachRank calls f with every group at once, and returns the ranks' errors.
func EachRank(groups []*comm.Group, f func(*comm.Group) error) []error {
	errs := make([]error, len(groups))
	var all sync.WaitGroup
	for rank, g := range groups {
		all.Go(func() { errs[rank] = f(g) })
	}
	all.Wait()
	return errs
}

// trial is one rank's run of a case, on tensors of one type and length.
type trial struct {
	*tensor.Scope
	ctx     context.Context
	g       *comm.Group
	element dtype.DType
	count   int
}

// Run checks every collective, and leaves the group. The longest tensors have about that many elements.
func Run(ctx context.Context, g *comm.Group, longest int) error {
	s, err := g.Device().NewStream(accel.StreamOptions{})
	if err != nil {
		return err
	}
	defer s.Close()
	run := func(element dtype.DType, count int, cases ...func(*trial)) {
		for i := 0; i < len(cases) && err == nil; i++ {
			if err = tensor.Do(s, func(t *tensor.Scope) { cases[i](&trial{t, ctx, g, element, count}) }); err != nil {
				err = fmt.Errorf("rank %d, case %d with %d of %s: %w", g.Rank(), i, count, element, err)
			}
		}
	}
	for _, element := range g.Device().Properties().DTypes {
		if is16Bits := element == dtype.I16 || element == dtype.U16; is16Bits && (g.Transport() == "nccl" || g.Transport() == "rccl") {
			run(element, 3, movements, unsupported)
			continue
		}
		run(element, 3, reductions, movements)
		run(element, 5003, reductions)
	}
	for _, count := range []int{0, 1, 502, 503, longest} { // around the most that rides with a header
		run(dtype.F32, count, reductions, movements, transfers)
	}
	run(dtype.F32, 600, views, subgroups, streams, refusals)
	return errors.Join(err, g.Leave(ctx))
}

// value is a rank's element. The values are small enough that floats hold their sums and products.
func (t *trial) value(rank, i int) float32 {
	if t.element == dtype.Bool {
		return float32((i>>rank + i/251) & 1)
	}
	return float32((rank*(i+1)+i+i/251)%3 + 1)
}

func (t *trial) made(count int, value func(i int) float32) *tensor.Tensor {
	values := make([]float32, count)
	for i := range values {
		values[i] = value(i)
	}
	x := tensor.Upload(t.Scope, values)
	if t.element.IsInteger() { // wraps, as a product of many ranks does
		x = t.Cast(x, dtype.I64)
	}
	return t.Cast(x, t.element)
}

// of returns a rank's tensor of so many blocks.
func (t *trial) of(rank, blocks int) *tensor.Tensor {
	return t.made(blocks*t.count, func(i int) float32 { return t.value(rank, i) })
}

func (t *trial) own(blocks int) *tensor.Tensor   { return t.of(t.g.Rank(), blocks) }
func (t *trial) empty(blocks int) *tensor.Tensor { return t.Zeros(t.element, blocks*t.count) }

func (t *trial) block(x *tensor.Tensor, i int) *tensor.Tensor {
	return x.Slice(0, i*t.count, (i+1)*t.count)
}

func (t *trial) reduced(op comm.Op, blocks int) *tensor.Tensor {
	return t.made(blocks*t.count, func(i int) float32 {
		total := t.value(0, i)
		for rank := 1; rank < t.g.Size(); rank++ {
			x := t.value(rank, i)
			total = [...]float32{comm.Sum: total + x, comm.Mean: total + x, comm.Product: total * x, comm.Min: min(total, x), comm.Max: max(total, x)}[op]
		}
		if op == comm.Mean {
			total /= float32(t.g.Size())
		}
		return total
	})
}

func (t *trial) same(what string, got, want *tensor.Tensor) {
	read := func(x *tensor.Tensor) []float32 {
		values, err := tensor.Read[float32](t.ctx, t.Stream(), t.Cast(x, dtype.F32))
		t.Fail(err)
		return values
	}
	if a, b := read(got), read(want); !slices.Equal(a, b) {
		t.Fail(fmt.Errorf("%s gives %.60s, want %.60s", what, fmt.Sprint(a), fmt.Sprint(b)))
	}
}

func reductions(t *trial) {
	g, root := t.g, t.g.Size()-1
	for op := comm.Sum; op <= comm.Max || op == comm.Mean && t.element.IsFloat() && (t.element != dtype.F64 || g.Size() != 3); op++ {
		if t.count > 1<<16 && op != comm.Sum {
			return
		}
		want := t.reduced(op, g.Size())
		t.same("AllReduce "+op.String(), g.AllReduce(t.Scope, t.own(1), op), t.block(want, 0))
		t.same("ReduceScatter "+op.String(), g.ReduceScatter(t.Scope, t.empty(1), t.own(g.Size()), op), t.block(want, g.Rank()))
		if g.Rank() != root {
			want = t.own(1)
		}
		t.same("Reduce "+op.String(), g.Reduce(t.Scope, t.own(1), op, root), t.block(want, 0))
	}
}

// unsupported is for a type that the vendor's library cannot reduce.
func unsupported(t *trial) {
	x := t.own(1)
	err := tensor.Do(t.Stream(), func(s *tensor.Scope) { t.g.AllReduce(s, x, comm.Sum) })
	if !errors.Is(err, errors.ErrUnsupported) {
		t.Fail(errors.Join(errors.New("AllReduce is not refused as unsupported"), err))
	}
}

func movements(t *trial) {
	g, size := t.g, t.g.Size()
	t.same("Broadcast", g.Broadcast(t.Scope, t.own(1), size/2), t.of(size/2, 1))
	gathered, exchanged := g.AllGather(t.Scope, t.empty(size), t.own(1)), g.AllToAll(t.Scope, t.empty(size), t.own(size))
	g.Barrier(t.Scope)
	for rank := range size {
		t.same("AllGather", t.block(gathered, rank), t.of(rank, 1))
		t.same("AllToAll", t.block(exchanged, rank), t.block(t.of(rank, size), g.Rank()))
	}
}

func transfers(t *trial) {
	g, rank, size := t.g, t.g.Rank(), t.g.Size()
	previous, ring := (rank+size-1)%size, t.own(1)
	t.same("SendReceive", g.SendReceive(t.Scope, ring, previous, ring, (rank+1)%size), t.of(previous, 1))
	if rank > 0 {
		t.same("Receive", g.Receive(t.Scope, t.empty(1), previous), t.of(previous, 1))
	}
	if rank < size-1 {
		g.Send(t.Scope, t.own(1), rank+1)
	}
}

func views(t *trial) {
	g, size := t.g, t.g.Size()
	strided := t.Contiguous(t.own(1).Reshape(20, 30).T()).T()
	t.same("AllReduce of a transpose", g.AllReduce(t.Scope, strided, comm.Sum), t.reduced(comm.Sum, 1))

	all := t.empty(size)
	g.AllGather(t.Scope, all, t.Copy(t.block(all, g.Rank()), t.own(1)))
	t.same("AllGather in place", t.block(all, size-1), t.of(size-1, 1))

	pinned, err := tensor.Pin(t.ctx, t.Stream(), t.own(1))
	t.Fail(err)
	defer pinned.Free()
	t.same("AllReduce of pinned memory", t.Copy(t.empty(1), g.AllReduce(t.Scope, pinned, comm.Max)), t.reduced(comm.Max, 1))
}

// subgroups has the last rank and the first make one, in that order.
func subgroups(t *trial) {
	if last := t.g.Size() - 1; last > 0 && (t.g.Rank() == 0 || t.g.Rank() == last) {
		pair, err := t.g.Subgroup(t.ctx, last, 0)
		t.Fail(err)
		t.same("Broadcast in a subgroup", pair.Broadcast(t.Scope, t.own(1), 0), t.of(last, 1))
	}
	reductions(t)
}

// streams has each rank put its calls on two streams, in a pattern of its own.
func streams(t *trial) {
	side, err := t.Stream().Fork()
	t.Fail(err)
	defer side.Close()
	var results []*tensor.Tensor
	for i := range 6 {
		x := t.Add(t.own(1), tensor.Scalar(i))
		t.On([]*accel.Stream{t.Stream(), side}[i>>t.g.Rank()&1], func(s *tensor.Scope) { results = append(results, t.g.AllReduce(s, x, comm.Max)) })
	}
	for i, x := range results {
		t.same("calls on two streams", x, t.Add(t.reduced(comm.Max, 1), tensor.Scalar(i)))
	}
}

// refusals are mistakes that every rank makes, after which the group goes on.
func refusals(t *trial) {
	g, x := t.g, t.own(1)
	for _, mistake := range []func(*tensor.Scope){
		func(s *tensor.Scope) { g.AllReduce(s, x, 0) },
		func(s *tensor.Scope) { g.AllReduce(s, nil, comm.Sum) },
		func(s *tensor.Scope) { g.AllReduce(s, s.Zeros(dtype.I32, 1), comm.Mean) },
		func(s *tensor.Scope) { g.Broadcast(s, x, g.Size()) },
		func(s *tensor.Scope) { g.AllGather(s, s.Zeros(dtype.F32, 7*g.Size()), x) },
	} {
		if err := tensor.Do(t.Stream(), mistake); !errors.Is(err, accel.ErrInvalid) {
			t.Fail(errors.Join(errors.New("a mistake was not refused as invalid"), err))
		}
	}
	movements(t)
}

// Sum all-reduces a tensor of ones, and returns its first element.
func Sum(ctx context.Context, g *comm.Group, element dtype.DType, count int, op comm.Op) (first float32, err error) {
	s := g.Device().DefaultStream()
	err = tensor.Do(s, func(t *tensor.Scope) {
		first, err = tensor.Item[float32](ctx, s, t.Cast(g.AllReduce(t, t.Full(element, 1, count), op).Select(0, 0), dtype.F32))
		t.Fail(err)
	})
	return first, err
}

// CountRanks is a quick check that needs few kernels: a sum of ones must be the size of the group.
func CountRanks(ctx context.Context, g *comm.Group) error {
	sum, err := Sum(ctx, g, dtype.F32, 1000, comm.Sum)
	if err == nil && sum != float32(g.Size()) {
		return fmt.Errorf("rank %d counts %v ranks of %d", g.Rank(), sum, g.Size())
	}
	return err
}
