package main

import (
	"fmt"
	"strings"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const stripSignature = "func(c, a, panels, unpacked, bias, gate *%s, terms, tiles, cRow, aRow, aCol, bRow int, accumulate, relu bool)"

const (
	leastStripRows = 3

	// Two threads on a core share its decoders, and then a loop's own counting slows it.
	stripUnroll = 4
)

func (v *isa) strips(field string, ops floatOps, kind string) {
	var names []string
	for rows := leastStripRows; rows <= tileRows; rows++ {
		names = append(names, v.begin(fmt.Sprint(kind, field, "_", rows), fmt.Sprintf(stripSignature, ops.goType)))
		(&strip{isa: v, ops: ops, rows: rows, vectors: v.tileVectors(), packs: kind == "PackingStrip"}).emit()
	}
	entry("%ss: []Strip[%s]{%d: %s},", kind, ops.goType, leastStripRows, strings.Join(names, ", "))
}

// strip emits one function of that kind.
type strip struct {
	*isa
	ops           floatOps
	rows, vectors int
	packs         bool

	panels Mem
	column reg.Register // of the tile, in bytes
	sums   []reg.Register
}

// at returns where an array has the tile's first column.
func (s *strip) at(param string) Mem {
	r := integer(param)
	ADDQ(s.column, r)
	return Mem{Base: r}
}

func (s *strip) emit() {
	s.column = GP64()
	s.panels = pointer("panels")
	XORQ(s.column, s.column)
	tiles := integer("tiles")

	Label("tile")
	for i := range s.rows * s.vectors {
		sum := s.register(i)
		VXORPS(sum, sum, sum)
		s.sums = append(s.sums, sum)
	}
	s.eachSum("c", func(_ reg.Register, home Mem) {
		if home.Disp%64 == 0 {
			PREFETCHT0(home)
		}
	})
	s.terms()
	s.finish()
	ADDQ(I32(s.vectors*s.bytes), s.column)
	DECQ(tiles)
	JNZ(LabelRef("tile"))
	end()
}

// eachSum pairs the sums with their places in an array that is laid out as c is.
func (s *strip) eachSum(param string, do func(sum reg.Register, home Mem)) {
	rows := newRows(s.at(param), integer("cRow"))
	for i, sum := range s.sums {
		do(sum, rows.at(i/s.vectors).Offset(i%s.vectors*s.bytes))
	}
}

func (s *strip) terms() {
	width := s.vectors * s.bytes
	var b Mem
	if s.packs {
		b = s.at("unpacked")
	}
	term := func(slot int, left func(row int) Mem) {
		right := make([]reg.Register, s.vectors)
		for i := range right {
			right[i] = s.register(len(s.sums) + i)
			home := s.panels.Offset(slot*width + i*s.bytes)
			if !s.packs {
				VMOVUPS(home, right[i])
				continue
			}
			VMOVUPS(b.Offset(i*s.bytes), right[i])
			VMOVUPS(right[i], home)
			if i*s.bytes%64 == 0 {
				PREFETCHT1(b.Offset(i*s.bytes + width)) // for the next tile
			}
		}
		if s.packs {
			ADDQ(paramAt("bRow"), b.Base)
		}
		for row := range s.rows {
			x := s.register(len(s.sums) + s.vectors)
			s.ops.broadcast(left(row), x)
			for i := range right {
				s.ops.fma(right[i], x, s.sums[row*s.vectors+i])
			}
		}
	}
	loops := func(label string, left func(slot, row int) Mem, step func(slots int)) {
		k := integer("terms")
		for _, slots := range []int{stripUnroll, 1} {
			done := LabelRef(fmt.Sprint(label, slots, "_done"))
			SUBQ(I8(slots), k)
			JL(done)
			alignLoop()
			Label(fmt.Sprint(label, slots))
			for slot := range slots {
				term(slot, func(row int) Mem { return left(slot, row) })
			}
			step(slots)
			advance(slots*width, s.panels)
			SUBQ(I8(slots), k)
			JGE(LabelRef(fmt.Sprint(label, slots)))
			Label(string(done))
			ADDQ(I8(slots), k)
		}
	}

	CMPQ(paramAt("aCol"), I8(s.ops.size))
	JNE(LabelRef("down"))
	rows := newRows(pointer("a"), integer("aRow"))
	below := Mem{Base: GP64()}
	IMUL3Q(I8(s.rows), rows.stride, below.Base)
	ADDQ(rows.upper, below.Base)
	next := newRows(below, rows.stride)
	loops("across", func(slot, row int) Mem { return rows.at(row).Offset(s.ops.size * slot) }, func(slots int) {
		for row := range s.rows {
			PREFETCHT1(next.at(row)) // for the next strip
		}
		next.advance(s.ops.size * slots)
		rows.advance(s.ops.size * slots)
	})
	JMP(LabelRef("summed"))

	Label("down")
	terms := newRows(pointer("a"), integer("aCol"))
	loops("down", func(slot, row int) Mem { return terms.at(slot).Offset(s.ops.size * row) }, func(slots int) {
		for _, pointer := range []reg.Register{terms.upper, terms.lower} {
			LEAQ(Mem{Base: pointer}.Idx(terms.stride, uint8(slots)), pointer)
		}
	})
	Label("summed")
}

// optionally emits a step that is skipped if a parameter is zero.
func optionally(label string, param string, compare func(a, b Op), step func()) {
	compare(paramAt(param), U8(0))
	JE(LabelRef(label))
	step()
	Label(label)
}

func (s *strip) finish() {
	optionally("accumulated", "accumulate", CMPB, func() {
		s.eachSum("c", func(sum reg.Register, home Mem) { s.ops.add(home, sum, sum) })
	})
	if s.ops.size == 4 && !s.ops.paired {
		s.epilogue()
	}
	s.eachSum("c", func(sum reg.Register, home Mem) { VMOVUPS(sum, home) })
}

// epilogue uses the instructions of the elementwise loops, so the bits are theirs.
func (s *strip) epilogue() {
	optionally("biased", "bias", CMPQ, func() {
		bias := s.at("bias")
		for i, sum := range s.sums {
			VADDPS(bias.Offset(i%s.vectors*s.bytes), sum, sum)
		}
	})
	optionally("rectified", "relu", CMPB, func() {
		zero := s.constant(0)
		for _, sum := range s.sums {
			VMAXPS(sum, zero, sum)
			VADDPS(zero, sum, sum)
		}
	})
	optionally("gated", "gate", CMPQ, func() {
		zero := s.constant(0)
		s.eachSum("gate", func(sum reg.Register, home Mem) {
			open := s.compare(s.load(home), notLessEqual, zero)
			if s.wide() {
				VMOVAPS_Z(sum, open, sum)
			} else {
				VANDPS(open, sum, sum)
			}
		})
	})
}
