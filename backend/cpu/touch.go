package cpu

import "unsafe"

// touchPages reads a byte from each page of some rows, which have so many bytes and lie so far apart.
//
// Weights that are mapped from a file have small pages. A loop that streams through them stalls at the start of each,
// whatever it prefetches, until the address is translated. These loads do not depend on each other, so the core
// translates many pages at once. The result is returned only so that the compiler keeps them.
//
//go:noinline
func touchPages(first unsafe.Pointer, rows, size, stride int) (sum byte) {
	const pageSize = 4 << 10
	rowsInPage := max(pageSize/stride, 1)
	for row := 0; row < rows; row += rowsInPage {
		for at := 0; at < size; at += pageSize {
			sum += *(*byte)(unsafe.Add(first, row*stride+at))
		}
	}
	return sum
}
