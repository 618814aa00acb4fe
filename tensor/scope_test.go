package tensor_test

import (
	"errors"
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/tensor"
)

func isFreed(x *tensor.Tensor) bool { return errors.Is(ErrorOf(x.Buffer()), accel.ErrFreed) }

func TestKeepPassesATensorOutward(t *testing.T) {
	var inner, passed, kept, early *tensor.Tensor
	var ended *tensor.Scope
	OK(t, tensor.Do(stream, func(s *tensor.Scope) {
		s.Do(func(s *tensor.Scope) {
			inner, passed, kept = s.Zeros(dtype.F32, 4), s.Keep(s.Zeros(dtype.F32, 4)), s.Keep(s.Zeros(dtype.F32, 4).Reshape(2, 2))
		})
		early = s.Zeros(dtype.F32, 4)
		s.Free(early)
		passed.Slice(0, 0, 1).Free()
		if !isFreed(inner) || !isFreed(early) || isFreed(passed) {
			t.Error("the wrong tensors outlived the inner scope")
		}
		s.Keep(kept)
		ended = s
	}))
	if !isFreed(passed) || isFreed(kept) {
		t.Error("the wrong tensors outlived the outer scope")
	}
	kept.Free()
	if !isFreed(kept) {
		t.Error("a kept view does not own its memory")
	}
	Fails(t, ended.Zeros(dtype.F32).Err(), accel.ErrFreed, "scope")
}

func TestATensorThatOutlivesItsScopeIsToldOfKeep(t *testing.T) {
	err := tensor.Do(stream, func(s *tensor.Scope) {
		var x *tensor.Tensor
		s.Do(func(s *tensor.Scope) { x = s.Zeros(dtype.F32, 4) })
		s.Add(x, x)
	})
	Fails(t, err, accel.ErrFreed, "when its scope ends", "Keep")
}

func TestAnErrorStopsTheScope(t *testing.T) {
	x := Must(tensor.FromSlice(stream, []float32{1, 2}))
	defer x.Free()
	var kept, bad *tensor.Tensor
	err := tensor.Do(stream, func(s *tensor.Scope) {
		kept = s.Keep(s.Zeros(dtype.F32, 1))
		s.Do(func(s *tensor.Scope) { bad = s.Exp(x.Reshape(3)) })
		s.Into(x).Neg(x)
		s.Fail(errors.New("a later error"))
	})
	Fails(t, err, accel.ErrInvalid, "tensor.Reshape on cpu:0 at tensor/scope_test.go:")
	Fails(t, bad.Err(), err)
	if !isFreed(kept) || Must(tensor.Read[float32](ctx, stream, x))[0] != 1 {
		t.Error("the scope kept a tensor, or queued work after its error")
	}
}

func TestAPanicFreesTheTemporaries(t *testing.T) {
	var x *tensor.Tensor
	defer func() {
		if recover() == nil || !isFreed(x) {
			t.Error("the panic was lost, or the tensor was not freed")
		}
	}()
	t.Error(tensor.Do(stream, func(s *tensor.Scope) {
		x = s.Keep(s.Zeros(dtype.F32, 1))
		panic("boom")
	}))
}

func TestWarmLaunchesAllocateNothing(t *testing.T) {
	do(t, func(s *tensor.Scope) {
		a, b, c, row := s.Zeros(dtype.F32, 8, 8), s.Zeros(dtype.F32, 8, 8), s.Zeros(dtype.F32, 8, 8), s.Zeros(dtype.F32, 8)
		turned, two := b.T(), tensor.Scalar(2)
		for name, launch := range map[string]func(){
			"Add":       func() { s.Into(a).Add(a, b) },
			"strided":   func() { s.Into(a).Mul(turned, row) },
			"scalar":    func() { s.Into(a).Mul(a, two) },
			"LeakyReLU": func() { s.Into(a).LeakyReLU(b, 0.1) },
			"Copy":      func() { s.Copy(a, turned) },
			"MatMul":    func() { s.Into(c).MatMul(a, turned) },
			"Softmax":   func() { s.Into(c).Softmax(a, -1) },
			"Sum":       func() { s.Into(row).Sum(a, 0) },
			"Uniform":   func() { s.Uniform(a, 0, 1) },
		} {
			// One run is 100 launches, so that a rare allocation is not averaged away.
			allocations := testing.AllocsPerRun(50, func() {
				for range 100 {
					launch()
				}
				s.Fail(stream.Synchronize(ctx))
			})
			if allocations > 0 {
				t.Errorf("100 launches of %s make %v allocations", name, allocations)
			}
		}
	})
}

func TestKeepAndFreeInAnyOrder(t *testing.T) {
	do(t, func(s *tensor.Scope) {
		var all []*tensor.Tensor
		s.Do(func(s *tensor.Scope) {
			for i := range 300 {
				all = append(all, s.Full(dtype.F32, float64(i), 1))
			}
			for step := range all {
				switch i := step * 7 % len(all); i % 3 {
				case 0:
					s.Keep(all[i])
				case 1:
					s.Free(all[i])
					s.Free(all[i])
					largest, _ := s.TopK(s.Zeros(dtype.F32, 2), 0, 1)
					s.Free(largest)
				}
			}
		})
		for i, x := range all {
			if i%3 == 0 {
				want(t, s, x, "f32[1]", float64(i))
			} else {
				Fails(t, ErrorOf(tensor.Read[float32](ctx, stream, x)), accel.ErrFreed)
			}
		}
	})
}
