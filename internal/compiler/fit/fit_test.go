package fit

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"testing"

	"github.com/accel/accel/internal/compiler/ssa"
)

var kernelCount = flag.Uint64("kernels.count", 600, "how many random kernels to fit")

// machine interprets a kernel of integers.
type machine struct {
	fn     *ssa.Func
	inputs map[ssa.Source]int64
	values map[*ssa.Value]int64
	stored map[int64]int64
	steps  int    // that are left
	fault  string // why it stopped, unless it has not or ran out of steps
}

func interpret(fn *ssa.Func, inputs map[ssa.Source]int64) *machine {
	m := &machine{fn: fn, inputs: inputs, values: map[*ssa.Value]int64{}, stored: map[int64]int64{}, steps: 300}
	m.block(fn.Body)
	return m
}

func (m *machine) isRunning() bool { return m.fault == "" && m.steps > 0 }

func (m *machine) get(values ...*ssa.Value) []int64 {
	numbers := make([]int64, len(values))
	for i, v := range values {
		numbers[i] = m.values[v]
		if v.IsConst() {
			numbers[i] = v.Int()
		}
	}
	return numbers
}

func (m *machine) set(values []*ssa.Value, numbers []int64) {
	for i, v := range values {
		m.values[v] = numbers[i]
	}
}

func (m *machine) block(block *ssa.Block) []int64 {
	for i := 0; i < len(block.Values) && m.isRunning(); i++ {
		m.run(block.Values[i])
	}
	return m.get(block.Yields...)
}

func element(index int64) int64 { return index*7%23 - 3 }

func (m *machine) run(v *ssa.Value) {
	args := m.get(v.Args...)
	switch v.Op {
	case ssa.Input:
		m.values[v] = m.inputs[m.fn.Inputs[v.Aux]]
	case ssa.Check:
		if args[0] == 0 {
			m.fault = fmt.Sprint("the check of ", args[1], " failed")
		}
	case ssa.Load, ssa.LoadPack, ssa.Store, ssa.StorePack:
		m.access(v, args[0], args[1:])
	case ssa.Unpack:
		m.values[v] = element(args[0] + int64(v.Aux))
	case ssa.Select:
		m.values[v] = args[2-args[0]]
	case ssa.If:
		m.set(v.Results, m.block(v.Blocks[1-args[0]]))
	case ssa.For:
		counter := v.Blocks[0].Params[0]
		for n := args[0]; n < args[1] && m.isRunning(); n, _ = ssa.Evaluate(ssa.Add, counter.Type, counter.Type, n, args[2]) {
			m.values[counter] = n
			m.block(v.Blocks[0])
			m.steps--
		}
	case ssa.Loop:
		for m.set(v.Blocks[0].Params, args); m.block(v.Blocks[0])[0] != 0 && m.isRunning(); m.steps-- {
			m.set(v.Blocks[0].Params, m.block(v.Blocks[1]))
		}
	default:
		m.values[v], _ = ssa.Evaluate(v.Op, v.Type, v.Args[0].Type, args[0], args[len(args)-1])
	}
}

func (m *machine) access(v *ssa.Value, index int64, elements []int64) {
	count := max(int64(v.Aux), 1)
	switch {
	case index < 0 || index > m.inputs[ssa.Source{Kind: ssa.ArgLen, Arg: v.Array.Arg}]-count:
		m.fault = fmt.Sprint("it touched ", index, " with no check")
	case (m.inputs[ssa.Source{Kind: ssa.ArgAddress, Arg: v.Array.Arg}]+4*index)%(4*count) != 0:
		m.fault = fmt.Sprint("the pack at ", index, " is not aligned")
	case v.Op == ssa.LoadPack:
		m.values[v] = index
	case v.Op == ssa.Load:
		m.values[v] = element(index)
	}
	for i, x := range elements {
		m.stored[index+int64(i)] = x
	}
}

func prove(k *Kernel, inputs map[ssa.Source]int64) Fit {
	launch := Launch{Small: true}
	for _, source := range k.Inputs() {
		launch.Values = append(launch.Values, uint64(inputs[source]))
	}
	f, reciprocals := k.Prove(launch)
	for n, word := range reciprocals {
		inputs[ssa.Source{Kind: ssa.Reciprocal, Arg: n}] = int64(word)
	}
	return f
}

// A fitted kernel stores what the original does, or fails the same check.
func TestFittingChangesNothing(t *testing.T) {
	var launches, faults, unchecked, narrow, packed, divided int
	count := func(n *int, happened bool) {
		if happened {
			*n++
		}
	}
	for seed := range *kernelCount {
		r := rand.New(rand.NewPCG(seed, 1))
		fn := randomKernel(r)
		k := analyse(fn, true, seed%4 == 0)
		for range 6 {
			inputs := randomLaunch(r)
			want := interpret(fn, inputs)
			if want.steps <= 0 {
				continue
			}
			f := prove(k, inputs)
			program, err := k.Apply(f, 1)
			if err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
			got := interpret(program.Func, inputs)
			if got.fault != want.fault || want.fault == "" && !maps.Equal(got.stored, want.stored) {
				t.Fatalf("seed %d, with %v: got %q and %v, want %q and %v\n%s\nwas fitted to %+v as\n%s",
					seed, inputs, got.fault, got.stored, want.fault, want.stored, fn, f, program.Func)
			}
			body := program.Func.Body
			launches++
			count(&faults, want.fault != "")
			count(&unchecked, len(want.stored) > 0 && !body.Has(ssa.Check))
			count(&narrow, f.Narrow)
			count(&packed, body.Has(ssa.StorePack))
			count(&divided, program.Divisors > 0)
		}
	}
	t.Logf("of %d launches, %d fault, %d store unchecked, %d are narrow, %d store packs and %d have reciprocals", launches, faults, unchecked, narrow, packed, divided)
	if min(faults, unchecked, narrow, packed, divided) < launches/50 {
		t.Error("too few of one kind were tried")
	}
}

func TestReciprocalsDivideExactly(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 100000 {
		divisor := 1 + r.Uint64N(1<<(1+r.IntN(31))-1)
		word, last := reciprocalOf(divisor), uint64(1<<31-1)
		for _, x := range []uint64{0, divisor - 1, divisor, last, last - last%divisor, last - last%divisor - 1, r.Uint64N(last)} {
			if got := x * (word << 32 >> 32) >> (word >> 32); got != x/divisor {
				t.Fatalf("%d/%d gives %d", x, divisor, got)
			}
		}
	}
}
