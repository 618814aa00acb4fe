package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// begin starts a function of this set and returns its name.
func (v *isa) begin(name, signature string) string {
	TEXT(v.name+name, NOSPLIT, signature)
	Pragma("noescape")
	return v.name + name
}

func end() {
	VZEROUPPER()
	RET()
}

func base(slice string) Mem            { return Mem{Base: Load(Param(slice).Base(), GP64())} }
func length(slice string) reg.Register { return Load(Param(slice).Len(), GP64()) }
func integer(name string) reg.Register { return Load(Param(name), GP64()) }
func pointer(name string) Mem          { return Mem{Base: integer(name)} }

// paramAt returns where a scalar parameter lies on the stack.
func paramAt(name string) Mem {
	resolved, err := Param(name).Resolve()
	if err != nil {
		panic(err)
	}
	return resolved.Addr
}

func advance(bytes int, pointers ...Mem) {
	for _, p := range pointers {
		ADDQ(I32(bytes), p.Base)
	}
}

// countDown emits "for ; n >= step; n -= step { body }".
func countDown(label string, n reg.Register, step int, body func()) {
	CMPQ(n, I32(step))
	JL(LabelRef(label + "_done"))
	Label(label)
	body()
	SUBQ(I32(step), n)
	CMPQ(n, I32(step))
	JGE(LabelRef(label))
	Label(label + "_done")
}

// window is the vector of each array that a loop's body works on.
type window struct {
	*isa
	slot   int  // which of an unrolled round's vectors it is
	active mask // in the last, partial vector; otherwise nil
}

func (w window) get(array Mem) vec {
	if w.active == nil {
		return w.load(array.Offset(w.slot * w.bytes))
	}
	x := w.vec()
	if w.wide() {
		VMOVUPS_Z(array, w.active, x)
	} else {
		VMASKMOVPS(array, w.active, x)
	}
	return x
}

func (w window) put(array Mem, x vec) {
	switch {
	case w.active == nil:
		w.store(array.Offset(w.slot*w.bytes), x)
	case w.wide():
		VMOVUPS(x, w.active, array)
	default:
		VMASKMOVPS(x, w.active, array)
	}
}

// prefetch asks for memory well ahead, once for each cache line. A loop that only
// reads is otherwise held back at every page boundary.
func (w window) prefetch(array Mem) {
	const distance = 8 << 10
	if offset := w.slot * w.bytes; w.active == nil && offset%64 == 0 {
		PREFETCHT1(array.Offset(offset + distance))
	}
}

// orElse replaces the lanes past the end of the arrays.
func (w window) orElse(x vec, filler float64) vec {
	if w.active == nil {
		return x
	}
	return w.choose(w.active, x, w.constant(filler))
}

// cheap is how far to unroll a loop with little in it. One with more keeps the core busy as it is.
const cheap = 4

// sweep runs body over n elements of the float32 arrays: unroll vectors at a
// time, then one, then the rest under a mask.
func (v *isa) sweep(n reg.Register, unroll int, arrays []Mem, body func(window)) {
	rounds := func(label string, vectors int) {
		countDown(label, n, vectors*v.lanes(), func() {
			for slot := range vectors {
				body(window{isa: v, slot: slot})
			}
			advance(vectors*v.bytes, arrays...)
		})
	}
	if v.streaming && !v.wide() {
		unroll = min(unroll, 2) // one cache line a round: Zen 3 reads memory a quarter slower with two
	}
	if unroll > 1 {
		rounds("unrolled", unroll)
	}
	rounds("single", 1)
	TESTQ(n, n)
	JZ(LabelRef("done"))
	body(window{isa: v, active: v.firstLanes(n)})
	Label("done")
}

// firstLanes returns the mask of the first n lanes.
func (v *isa) firstLanes(n reg.Register) mask {
	count := XMM()
	VMOVQ(n, count)
	limit := v.vec()
	VPBROADCASTD(count, limit)
	m := v.mask()
	VPCMPGTD(v.load(laneNumbers()), limit, m)
	return m
}

func laneNumbers() Mem {
	return data("laneNumbers", func() {
		for i := range 16 {
			DATA(4*i, U32(i))
		}
	})
}

var symbols = map[string]Mem{}

// data returns a read-only symbol, defining it on first use.
func data(name string, define func()) Mem {
	if _, ok := symbols[name]; !ok {
		symbols[name] = GLOBL(name, RODATA|NOPTR)
		define()
	}
	return symbols[name]
}
