package kernels

import "github.com/accel/accel/kernel"

// ScanRuns gives the running sums along the middle axis of x, seen as [outer, size, inner]. It runs once for each run
// of length elements. Totals, seen as [outer, ceil(size/length), inner], has the sum up to the end of each run, and is
// not read if a line has only one.
//
//accel:elementwise uniform=size,length,inner
func ScanRuns[T kernel.Float | int64](run kernel.Index, out, x, totals []T, size, length, inner int) {
	runs, line := (size+length-1)/length, int(run)/inner
	begin := line % runs * length
	first := (line/runs*size+begin)*inner + int(run)%inner
	var before, sum T
	if begin > 0 {
		before = totals[int(run)-inner]
	}
	for k := range min(length, size-begin) {
		sum += x[first+k*inner]
		out[first+k*inner] = before + sum
	}
}

// ScanItems is the size of a group of [LongScan].
const ScanItems = 64

// LongScan is [ScanRuns] along the last axis, with a group of a GPU to each run.
//
//accel:group size=64
func LongScan[T kernel.Float | int64](g kernel.Group, out, x, totals []T, size, length int) {
	var sums [ScanItems]T
	var quads [ScanItems][Quad]T
	s := spanOf(g.Index, size, length)
	origin := s.row*size + s.start
	var before, carry T
	if s.start > 0 {
		before = totals[max(g.Index-1, 0)]
	}
	for step := 0; step < s.count; step += ScanItems * Quad {
		for item := range g.Size {
			q, i := &quads[item], step+item*Quad
			loadQuad(q, x, origin+i, s.count-i, 0)
			for j := 1; j < Quad; j++ {
				q[j] += q[j-1]
			}
			sums[item] = q[Quad-1]
		}
		total := kernel.GroupScan(g, sums[:])
		for item := range g.Size {
			q, i := &quads[item], step+item*Quad
			earlier := kernel.Select(item > 0, carry+sums[max(item-1, 0)], carry)
			for j := range Quad {
				q[j] = before + (earlier + q[j])
			}
			storeQuad(out, origin+i, s.count-i, q[:])
		}
		carry += total
	}
}
