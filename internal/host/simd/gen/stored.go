package main

import (
	"fmt"
	"math/bits"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// stored emits the loops that read a matrix which is stored as one type.
type stored struct {
	*isa
	floatOps
	dtype      string
	storedSize int

	// widen turns elements in memory or in a register into a vector.
	widen func(from Op, to reg.Register)
}

func (v *isa) storedTypes(ops floatOps) []*stored {
	if ops.size == 8 {
		return []*stored{{v, ops, "F64", 8, move}}
	}
	fromF16 := func(from Op, to reg.Register) { VCVTPH2PS(from, to) }
	fromBF16 := func(from Op, to reg.Register) {
		VPMOVZXWD(from, to)
		VPSLLD(U8(16), to, to)
	}
	return []*stored{{v, ops, "F32", 4, move}, {v, ops, "F16", 2, fromF16}, {v, ops, "BF16", 2, fromBF16}}
}

func move(from Op, to reg.Register) { VMOVUPS(from, to) }

// elements returns those in a vector.
func (s *stored) elements() int { return s.bytes / s.size }

// register returns a vector by its number, for loops that need too many for the allocator.
func (v *isa) register(number int) reg.Register {
	return reg.Vector.Lookup(reg.Index(number), v.spec())
}

func copyOf(r reg.Register) Mem {
	to := GP64()
	MOVQ(r, to)
	return Mem{Base: to}
}

// firstElements is a vector that the end of a row cuts short.
type firstElements struct {
	*stored
	count  reg.Register
	active mask
}

func (s *stored) first(count reg.Register) firstElements {
	lanes := copyOf(count).Base
	switch {
	case s.storedSize == 8:
		ADDQ(lanes, lanes)
	case s.storedSize == 2 && !s.wide():
		SHRQ(U8(1), lanes)
	}
	return firstElements{s, count, s.firstLanes(lanes)}
}

// load reads nothing beyond the elements. The other lanes hold zero, or copies of the last element.
func (f firstElements) load(from Mem, to reg.Register) {
	switch {
	case f.storedSize > 2 && f.wide():
		VMOVUPS_Z(from, f.active, to)
	case f.storedSize > 2:
		VMASKMOVPS(from, f.active, to)
	case f.wide():
		narrow := YMM()
		VMOVDQU16_Z(from, f.active, narrow)
		f.widen(narrow, to)
	default: // AVX2 masks only whole pairs
		pairs, last, active := XMM(), XMM(), f.active.(vec).AsX()
		VMASKMOVPS(from, active, pairs)
		VPBROADCASTW(from.Idx(f.count, 2).Offset(-2), last)
		VBLENDVPS(active, pairs, last, last)
		f.widen(last, to)
	}
}

// store is for elements that are not stored narrow.
func (f firstElements) store(to Mem, x reg.Register) {
	if f.wide() {
		VMOVUPS(x, f.active, to)
	} else {
		VMASKMOVPS(x, f.active, to)
	}
}

// acrossRow emits a pass over "cols" elements of arrays, each of which has its size of element. A step takes each
// number of vectors while there are so many, and the last takes what is left. The pass moves the arrays' pointers.
func (s *stored) acrossRow(label string, widths []int, arrays []Mem, sizes []int, last firstElements, step func(vectors int, cut *firstElements)) {
	cols := integer("cols")
	for _, vectors := range widths {
		countDown(fmt.Sprint(label, "_vectors", vectors), cols, vectors*s.elements(), func() {
			step(vectors, nil)
			for i, array := range arrays {
				advance(vectors*s.elements()*sizes[i], array)
			}
		})
	}
	TESTQ(cols, cols)
	JZ(LabelRef(label + "_passed"))
	step(1, &last)
	Label(label + "_passed")
}

// lastOfRow returns what whole vectors leave of "cols" elements.
func (s *stored) lastOfRow() firstElements {
	rest := integer("cols")
	ANDQ(I8(s.elements()-1), rest)
	return s.first(rest)
}

// read loads one of the vectors of a step of acrossRow.
func (s *stored) read(row Mem, vector int, cut *firstElements, to reg.Register) {
	if cut != nil {
		cut.load(row, to)
		return
	}
	s.widen(row.Offset(vector*s.elements()*s.storedSize), to)
}

// prefetchBelow asks for a vector's line in the eighth row from this one. The core foresees no row that is short.
func (s *stored) prefetchBelow(row Mem, vector int, stride reg.Register) {
	if offset := vector * s.elements() * s.storedSize; offset%64 == 0 {
		PREFETCHT0(row.Idx(stride, 8).Offset(offset))
	}
}

func (s *stored) copyRows() {
	entry("CopyRows: %s,", s.begin("CopyRows"+s.dtype, fmt.Sprintf("func(dst *%s, src *byte, dstRow, srcRow, rows, cols int)", s.goType)))
	dst, src, srcRow, last := pointer("dst"), pointer("src"), integer("srcRow"), s.lastOfRow()
	countDown("row", integer("rows"), 1, func() {
		to, from := copyOf(dst.Base), copyOf(src.Base)
		s.acrossRow("row", []int{s.tileVectors(), 1}, []Mem{to, from}, []int{s.size, s.storedSize}, last, func(vectors int, cut *firstElements) {
			for i := range vectors {
				x := s.vec()
				s.read(from, i, cut, x)
				s.prefetchBelow(from, i, srcRow)
				VMOVUPS(x, to.Offset(i*s.bytes))
			}
		})
		ADDQ(paramAt("dstRow"), dst.Base)
		ADDQ(srcRow, src.Base)
	})
	end()
}

func log2(n int) U8 { return U8(bits.TrailingZeros(uint(n))) }
