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
