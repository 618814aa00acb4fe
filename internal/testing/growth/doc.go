// Package growth has only benchmarks, which show whether ten times the size costs about ten times as much.
//
// Each case runs at a size n and at 10n, on a new cpu device each time. Its name ends in what grows. Each metric is
// the cost at 10n over that at n, divided by the factor by which the job grew. So about 1 or less is as it should
// be, and about 10 is a linear cost that has become quadratic, or a constant one that has become linear.
//
//	time      the process's CPU time, or the time that passed on a system that is not Unix
//	heap      bytes allocated on Go's heap
//	left      bytes of Go's heap still in use after all has been freed and closed
//	device    the peak of device memory in use, beyond the inputs
//	reserved  the peak of device memory taken from the driver, beyond the inputs
//
// A cost too small to measure counts as the smallest that can be. The ns/op is the CPU time at 10n. The flag -scale
// multiplies every n, which brings out a quadratic term that is still small.
//
// To add a case, add a row to one of the tables.
package growth
