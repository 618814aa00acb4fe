package cpu

import (
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/host/exec"
	"github.com/accel/accel/internal/host/simd"
	"github.com/accel/accel/internal/host/workers"
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/kernel"
)

// scan is kernels.ScanRuns. A unit of its work is one run of a band of neighbouring lines.
type scan[T kernel.Number] struct{}

// scanColumns is the most lines in a band.
const scanColumns = 512

const (
	shortScan  = 32 // the fewest terms of a row that are worth a call of their own
	narrowScan = 8  // the fewest lines for which a row's sums have been stored by the time that the next needs them
)

func newScan(_ *simd.Set, element dtype.DType) exec.Runner {
	return map[dtype.DType]exec.Runner{dtype.F32: scan[float32]{}, dtype.F64: scan[float64]{}, dtype.I64: scan[int64]{}}[element]
}

func scanUnits(c *exec.Call, inner int) int { return c.Count / inner * ceilDiv(inner, scanColumns) }

func (scan[T]) Split(c *exec.Call, _ int) int {
	args := kernels.ScanRunsArgsOf(c.Args, exec.Bits)
	return c.SplitEvenly(scanUnits(c, args.Inner), grain/(args.Length*min(args.Inner, scanColumns)))
}

func (scan[T]) Run(_ *workers.Worker, c *exec.Call, piece int) {
	args := kernels.ScanRunsArgsOf(c.Args, exec.Bits)
	out, x, totals := exec.Slice[T](args.Out), exec.Slice[T](args.X), exec.Slice[T](args.Totals)
	inner, runs, bands := args.Inner, ceilDiv(args.Size, args.Length), ceilDiv(args.Inner, scanColumns)
	first, last := c.Piece(scanUnits(c, inner), piece)
	if inner == 1 && runs == 1 && args.Size < shortScan {
		scanShortRows(out[first*args.Size:], x[first*args.Size:last*args.Size], args.Size)
		return
	}
	for unit := first; unit < last; unit++ {
		run, column := unit/bands, unit%bands*scanColumns
		begin, width := run%runs*args.Length, min(scanColumns, inner-column)
		at, terms := (run/runs*args.Size+begin)*inner+column, min(args.Length, args.Size-begin)
		var before []T
		if begin > 0 {
			before = totals[(run-1)*inner+column:][:width]
		}
		switch {
		case inner > 1:
			scanAcross(out[at:], x[at:], before, terms, inner, width)
		case begin > 0:
			scanAlong(out[at:], x[at:][:terms], before[0])
		default:
			scanAlong(out[at:], x[at:][:terms], 0)
		}
	}
}

// scanShortRows leaves it to the processor to overlap the sums of neighbouring rows.
//
//go:noinline
func scanShortRows[T kernel.Number](out, x []T, size int) {
	out = out[:len(x)]
	for i := uint(0); i < uint(len(x)); {
		var sum T
		for end := min(i+uint(size), uint(len(x))); i < end; i++ {
			sum += x[i]
			out[i] = sum
		}
	}
}

// scanAlong sums four terms by themselves, so that only one addition in four waits for the last.
func scanAlong[T kernel.Number](out, x []T, before T) {
	out = out[:len(x)]
	var sum T
	i := 0
	for ; i < len(x)-3; i += 4 {
		terms, sums := (*[4]T)(x[i:i+4]), (*[4]T)(out[i:i+4])
		base := before + sum
		one := terms[0]
		two := one + terms[1]
		three := two + terms[2]
		sum += three + terms[3]
		sums[0], sums[1], sums[2] = base+one, base+two, base+three
		sums[3] = before + sum
	}
	for ; i < len(x); i++ {
		sum += x[i]
		out[i] = before + sum
	}
}

// scanAcross takes so many terms of a band of some width. Before is nil for the first run.
func scanAcross[T kernel.Number](out, x, before []T, terms, inner, width int) {
	if inner < narrowScan {
		scanNarrow(out, x[:terms*inner], before, inner)
		return
	}
	if before == nil {
		copy(out[:width], x)
	} else {
		addRows(out[:width], before, x)
	}
	if width == inner { // the rows are neighbours, and one loop takes them all
		addRows(out[inner:terms*inner], out, x[inner:])
		return
	}
	for at := inner; at < terms*inner; at += inner {
		addRows(out[at:][:width], out[at-inner:], x[at:])
	}
}

// scanNarrow takes each line by itself, with its sum in a register.
//
//go:noinline
func scanNarrow[T kernel.Number](out, x, before []T, inner int) {
	out = out[:len(x)]
	for line := range inner {
		var sum T
		if before != nil {
			sum = before[line]
		}
		for i := uint(line); i < uint(len(x)); i += uint(inner) {
			sum += x[i]
			out[i] = sum
		}
	}
}

// addRows goes from the first element up, so a may trail sums.
//
//go:noinline
func addRows[T kernel.Number](sums, a, b []T) {
	a, b = a[:len(sums)], b[:len(sums)]
	for i := range sums {
		sums[i] = a[i] + b[i]
	}
}
