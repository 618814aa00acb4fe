package jit

import (
	"fmt"
	"math"
	"slices"
	"sync"
	"testing"
	"unsafe"

	"github.com/accel/accel/internal/compiler/emit/machine"
	"github.com/accel/accel/internal/compiler/ssa"
	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/internal/host/mem"
	"github.com/accel/accel/internal/host/simd"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/kernel"
)

// The tests of this file build their SSA by hand, to reach what random kernels seldom do.

// function is one that is being built for an instruction set. Its arguments are slices.
type function struct {
	*ssa.Builder
	set   machine.Emitter
	lanes int
	call  exec.Call
}

func eachSet(t *testing.T, test func(t *testing.T, f *function)) {
	for _, loops := range simd.Supported() {
		if Unavailable(loops) == nil {
			set := InstructionSet(loops)
			lanes := set.Target().Lanes
			t.Run(set.String(), func(t *testing.T) { test(t, &function{Builder: ssa.NewBuilder("test", lanes), set: set, lanes: lanes}) })
		}
	}
}

func argument[T any](f *function, storage ssa.Storage, x []T) *ssa.Array {
	f.call.Args = append(f.call.Args, exec.Arg{Value: kernel.Value{Data: unsafe.Pointer(&x[0]), Len: len(x)}})
	return &ssa.Array{Storage: storage, Arg: len(f.call.Args) - 1}
}

func (f *function) index(n int) *ssa.Value { return f.Int(ssa.I64, int64(n)) }

func (f *function) vector(a *ssa.Array) *ssa.Value { return f.Access(ssa.Load, a, true, f.index(0)) }

// repeat adds a loop that gives way every few rounds.
func (f *function) repeat(rounds int, initial []*ssa.Value, body func(i *ssa.Value, values []*ssa.Value) []*ssa.Value) []*ssa.Value {
	loop := f.For(ssa.Sequence, ssa.Counter{Start: f.index(0), Limit: f.index(rounds), Step: f.index(1)}, initial, body)
	loop.Rounds, loop.Cycles = float32(rounds), 5000
	return loop.Results
}

// compile returns a function that runs the code.
func (f *function) compile(t *testing.T) func() {
	fn := f.Finish()
	OK(t, fn.Verify())
	v := &variant{code: Must(f.set.Compile(fn))}
	v.pages = Must(mem.MapCode(v.code.Text))
	t.Cleanup(func() { OK(t, v.pages.Release()) })
	return func() { new(state).run(v, &f.call, span{}, func() {}) }
}

func TestNarrowIntegersAreExtendedByTheirSign(t *testing.T) {
	testNarrow[int8](t, ssa.StoredI8)
	testNarrow[uint8](t, ssa.StoredU8)
	testNarrow[int16](t, ssa.StoredI16)
	testNarrow[uint16](t, ssa.StoredU16)
}

func testNarrow[T int8 | uint8 | int16 | uint16](t *testing.T, storage ssa.Storage) {
	for _, way := range []string{"scalars", "vector", "gather"} {
		eachSet(t, func(t *testing.T, f *function) {
			source, copied, widened := make([]T, f.lanes), make([]T, f.lanes+1), make([]int32, f.lanes)
			for i := range source {
				source[i] = T(0x80F0 + i*0x7F7F)
			}
			from, narrow, wide := argument(f, storage, source), argument(f, storage, copied), argument(f, ssa.StoredI32, widened)
			put := func(i, x *ssa.Value) {
				f.Store(narrow, i, x)
				f.Store(wide, i, x)
			}
			switch way {
			case "scalars":
				f.repeat(f.lanes, nil, func(i *ssa.Value, _ []*ssa.Value) []*ssa.Value {
					put(i, f.Load(from, i))
					return nil
				})
			case "vector":
				put(f.index(0), f.vector(from))
			default:
				put(f.index(0), f.Access(ssa.Gather, from, true, f.Iota(ssa.I64)))
			}
			f.compile(t)()
			what := fmt.Sprintf("%T by %s", source, way)
			Near(t, copied, append(slices.Clone(source), 0), 0, 0, what)
			for i, x := range source {
				Equal(t, widened[i], int32(x), what)
			}
		})
	}
}

func TestLanesArePermutedByAnyNumbersAndLongsAreMultiplied(t *testing.T) {
	eachSet(t, func(t *testing.T, f *function) {
		picks, picked, factors, product := make([]int32, f.lanes), make([]int32, f.lanes), make([]int64, f.lanes), []int64{0}
		want := int64(1)
		for i := range picks {
			picks[i], factors[i] = int32(100-37*i), int64(3-2*i)*0x1234_5678_9ABC_DEF1
			want *= factors[i]
		}
		lanes := f.vector(argument(f, ssa.StoredI32, picks))
		f.Store(argument(f, ssa.StoredI32, picked), f.index(0), f.Op(ssa.Permute, lanes, lanes))
		f.Store(argument(f, ssa.StoredI64, product), f.index(0), f.Reduce(ssa.Mul, f.vector(argument(f, ssa.StoredI64, factors))))
		f.compile(t)()
		for i, pick := range picks {
			Equal(t, picked[i], picks[int(pick)&(f.lanes-1)])
		}
		Equal(t, product[0], want)
	})
}

func TestDivisionNeverTraps(t *testing.T) {
	eachSet(t, func(t *testing.T, f *function) {
		dividends := []int64{math.MinInt64, 7, -7}
		x, y := argument(f, ssa.StoredI64, dividends), argument(f, ssa.StoredI64, []int64{-1, 0, 2})
		f.repeat(len(dividends), nil, func(i *ssa.Value, _ []*ssa.Value) []*ssa.Value {
			f.Store(x, i, f.Op(ssa.Div, f.Load(x, i), f.Load(y, i)))
			return nil
		})
		f.compile(t)()
		Equal(t, [3]int64(dividends), [3]int64{math.MinInt64, 0, -3})
	})
}

// So many values are carried that most are spilled, further into the state than one instruction of arm64 reaches.
func TestSpillsAndLargeArraysLastWhileTheCodeGivesWay(t *testing.T) {
	const carried, rounds, far = 2400, 40, 300_000
	eachSet(t, func(t *testing.T, f *function) {
		sums, vectorSums := make([]int64, carried), make([]int32, carried*f.lanes)
		scalars, vectors := argument(f, ssa.StoredI64, sums), argument(f, ssa.StoredI32, vectorSums)
		var own [2]*ssa.Array
		for i := range own {
			own[i] = &ssa.Array{Storage: ssa.StoredI64, Space: ssa.Private, Len: far + rounds}
			f.Access(ssa.Clear, own[i], false)
			f.Store(own[i], f.index(far), f.index(1000*(i+1)))
		}
		var initial []*ssa.Value
		for range carried {
			initial = append(initial, f.index(0), f.Iota(ssa.I32))
		}
		results := f.repeat(rounds, initial, func(i *ssa.Value, values []*ssa.Value) (next []*ssa.Value) {
			at := f.Op(ssa.Add, i, f.index(far))
			term := f.Op(ssa.Add, f.Op(ssa.Add, f.Load(own[0], at), f.Load(own[1], at)), i)
			for j := range carried {
				scalar, vector := values[2*j], values[2*j+1]
				next = append(next, f.Op(ssa.Add, scalar, f.Op(ssa.Mul, term, f.index(j))), f.Op(ssa.Add, vector, f.Like(vector, int64(j))))
			}
			return next
		})
		for j := range carried {
			f.Store(scalars, f.index(j), results[2*j])
			f.Store(vectors, f.index(j*f.lanes), results[2*j+1])
		}
		f.compile(t)()
		for j := range carried {
			Equal(t, sums[j], int64(j*(3000+rounds*(rounds-1)/2)))
			for lane := range f.lanes {
				Equal(t, vectorSums[j*f.lanes+lane], int32(lane+rounds*j))
			}
		}
	})
}

func TestAtomicsLoseNoUpdate(t *testing.T) {
	const threads, rounds = 4, 5000
	for _, storage := range []ssa.Storage{ssa.StoredI32, ssa.StoredI64} {
		eachSet(t, func(t *testing.T, f *function) {
			const counter, exchanged, taken, swapped, swaps = 0, 1, 2, 3, 4
			cells := make([]int64, 5) // little-endian, so an I32 is the low half of each
			a, one := argument(f, storage, cells), f.Int(storage.Type(), 1)
			atomic := func(op ssa.AtomicOp, cell int, args ...*ssa.Value) *ssa.Value {
				return f.Atomic(op, a, append([]*ssa.Value{f.index(cell * 8 / storage.Size())}, args...)...)
			}
			f.repeat(rounds, nil, func(*ssa.Value, []*ssa.Value) []*ssa.Value {
				ticket := atomic(ssa.AtomicAdd, counter, one)
				atomic(ssa.AtomicAdd, taken, atomic(ssa.AtomicExchange, exchanged, ticket))
				guess := atomic(ssa.AtomicCompareExchange, swapped, f.Like(one, -5), f.Like(one, -1)) // never the one that is there
				seen := atomic(ssa.AtomicCompareExchange, swapped, f.Op(ssa.Add, guess, one), guess)
				atomic(ssa.AtomicAdd, swaps, f.Op(ssa.Select, f.Op(ssa.Equal, seen, guess), one, f.Like(one, 0)))
				return nil
			})
			run := f.compile(t)
			var all sync.WaitGroup
			for range threads {
				all.Go(run)
			}
			all.Wait()
			const tickets = threads * rounds
			Equal(t, cells[counter], tickets)
			Equal(t, cells[taken]+cells[exchanged], tickets*(tickets-1)/2, "each ticket is handed on once")
			Equal(t, cells[swapped], cells[swaps])
			Equal(t, cells[swaps] >= rounds, true, "a swap fails only when another succeeds")
		})
	}
}
