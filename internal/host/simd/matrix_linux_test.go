package simd

import (
	"os"
	"runtime/debug"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/accel/accel/kernel"
)

// fenced is memory between pages that cannot be touched.
type fenced []byte

func newFenced(t *testing.T) fenced {
	page := os.Getpagesize()
	all, err := unix.Mmap(-1, 0, 10*page, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = unix.Munmap(all) })
	if err := unix.Mprotect(all[page:9*page], unix.PROT_READ|unix.PROT_WRITE); err != nil {
		t.Fatal(err)
	}
	return all[page : 9*page]
}

// place returns where so many bytes lie against the first fence or the last.
func place[T any](f fenced, atEnd bool, bytes int) *T {
	if atEnd {
		f = f[len(f)-bytes:]
	}
	return (*T)(unsafe.Pointer(&f[0]))
}

func TestMatrixLoopsStayWithinTheirOperands(t *testing.T) {
	for _, set := range Supported() {
		t.Run(set.Name, func(t *testing.T) {
			defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
			defer func() {
				if fault := recover(); fault != nil {
					t.Fatalf("%v\n%s", fault, debug.Stack())
				}
			}()
			f := fences{c: newFenced(t), a: newFenced(t), b: newFenced(t)}
			for _, f.atEnd = range []bool{false, true} {
				for rows := 1; rows <= TileRows; rows++ {
					for n := 1; n <= 70; n++ {
						runFenced(f, &set.F32, rows, n)
						runFenced(f, &set.F64, rows, n)
						if set.Pairs != nil {
							runFencedPairs(f, set.Pairs, rows, n)
						}
					}
				}
			}
		})
	}
}

type fences struct {
	c, a, b fenced
	atEnd   bool
}

// runFenced runs each loop with n as the count that it cuts vectors short for.
func runFenced[T kernel.Float](f fences, m *Matrix[T], rows, n int) {
	const few = 3
	size := int(unsafe.Sizeof(T(0)))
	c := func(elements int) *T { return place[T](f.c, f.atEnd, elements*size) }
	a := func(elements int) *T { return place[T](f.a, f.atEnd, elements*size) }
	if vectors := (n + m.Lanes - 1) / m.Lanes; vectors <= len(m.Edges[0]) {
		b := place[T](f.b, f.atEnd, few*n*size)
		m.Edges[rows-1][vectors-1](c(rows*n), a(rows*few), b, few, n, n*size, few*size, size, n*size, 1, 0, 0, 0, true)
	}
	for element, s := range m.Streams {
		stride := n * element.Size()
		b := place[byte](f.b, f.atEnd, few*stride)
		sums, vectors := (n+StreamColumns-1)&-StreamColumns, (n+m.Lanes-1)&-m.Lanes
		s.ByRows[rows-1](c(rows*sums), a(rows*few), b, few, n, sums*size, few*size, stride)
		s.CopyRows(c(few*vectors), b, vectors*size, stride, few, n)
		if n >= s.Step {
			s.ByColumns[rows-1](c(rows*StreamColumns), a(rows*n), b, n, few, StreamColumns*size, n*size, stride)
		}
	}
}

func runFencedPairs(f fences, p *Pairs, rows, n int) {
	runFenced(f, &p.Matrix, rows, n)
	vectors := (n + p.Lanes - 1) & -p.Lanes
	even, odd := place[uint16](f.a, f.atEnd, 2*rows*n), place[uint16](f.b, f.atEnd, 2*rows*n)
	p.Interleave(place[float32](f.c, f.atEnd, 4*rows*vectors), even, odd, 4*vectors, 2*n, rows, n)
	if n >= PairStep {
		sums, a := place[float32](f.c, f.atEnd, 4*rows*StreamColumns), (*float32)(unsafe.Pointer(even))
		p.ByColumns[rows-1](sums, a, (*byte)(unsafe.Pointer(odd)), n, rows, 4*StreamColumns, 2*n, 2*n)
	}
}
