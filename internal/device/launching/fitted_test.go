package launching

import (
	"strings"
	"testing"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/compiler/emit/c"
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/internal/ops/testkernels"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/kernel"
)

var forCUDA = Generator{Printer: c.Target{Dialect: kernel.CUDAC, Halves: true}, Items: 256}

func floats(offset, count int) driver.Arg {
	return driver.Arg{Span: driver.Span{Memory: anyMemory{}, Offset: 4 * offset, Size: 4 * count}, DType: dtype.F32}
}

func sumRows(rows, length, elements int) *driver.Call {
	return &driver.Call{Shape: []int{rows}, Args: []driver.Arg{floats(0, rows), floats(0, elements), {DType: dtype.I64, Bits: uint64(length)}}}
}

func TestLaunchesThatFitAlikeShareTheirCode(t *testing.T) {
	compiled := 0
	program := NewFitted(testkernels.SumRowsKernel, forCUDA, func(source Source) (string, error) {
		compiled++
		return source.Text, nil
	})
	for length := 100; length < 100+2*mostChoices; length++ {
		if Must(program.For(sumRows(7, length, 7*length))).Fallible {
			t.Fatalf("rows of %d are checked", length)
		}
	}
	Equal(t, compiled, 1)
	Equal(t, Must(program.For(sumRows(7, 100, 699))).Fallible, true, "with an element too few")
	Equal(t, Must(program.For(sumRows(7, -5, 700))).Fallible, false, "with a length that reaches no element")

	huge := Must(program.For(sumRows(1<<12, 1<<20, 1<<32)))
	Equal(t, huge.Fallible, false)
	Contains(t, huge.Compiled, "const u64 position")
	Contains(t, Must(program.For(sumRows(7, 100, 700))).Compiled, "const u32 position")
}

func TestAnItemTakesSeveralElementsOnlyIfTheyAreAligned(t *testing.T) {
	strided := func(strides ...int) driver.Arg {
		arg := floats(0, 1000)
		arg.Strides = strides
		return arg
	}
	program := NewFitted(kernels.AddKernel.For(dtype.F32), forCUDA, func(source Source) (string, error) { return source.Text, nil })
	for _, c := range []struct {
		what  string
		shape []int
		other driver.Arg
		pack  int
	}{
		{"contiguous, with a rest", []int{1001}, floats(4, 1001), 4},
		{"an odd start", []int{1000}, floats(1, 1000), 0},
		{"a bias", []int{5, 8}, strided(0, 1), 4},
		{"a column", []int{5, 8}, strided(1, 0), 4},
		{"odd rows", []int{5, 6}, strided(0, 1), 0},
		{"an odd pitch", []int{5, 8}, strided(9, 1), 0},
		{"transposed", []int{8, 8}, strided(1, 8), 0},
	} {
		chosen := Must(program.For(&driver.Call{Shape: c.shape, Args: []driver.Arg{floats(0, 1001), floats(0, 1001), c.other}}))
		Equal(t, chosen.Pack, c.pack, c.what)
		Equal(t, strings.Contains(chosen.Compiled, "*(accel_f32x4 *)&"), c.pack > 0, c.what)
		Equal(t, strings.Contains(chosen.Compiled, " / ") || strings.Contains(chosen.Compiled, " % "), false, c.what+" divides")
	}
}

func BenchmarkChoosing(b *testing.B) {
	program := NewFitted(testkernels.SumRowsKernel, forCUDA, func(Source) (int, error) { return 0, nil })
	b.Run("known", func(b *testing.B) {
		call := sumRows(7, 100, 700)
		for b.Loop() {
			Must(program.For(call))
		}
	})
	b.Run("new", func(b *testing.B) {
		for length := 100; b.Loop(); length++ {
			Must(program.For(sumRows(7, length, 7*length)))
		}
	})
}
