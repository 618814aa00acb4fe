package main

import (
	"fmt"
	"math"
	"strings"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"

	bf "github.com/accel/accel/internal/host/simd/gen/blockformat"
)

// quantized emits a simd.QuantizedFormats. On AVX-512 it needs VNNI.
func (v *isa) quantized() {
	entry("\nvar %sQuantized = QuantizedFormats{", v.name)
	for _, format := range bf.All {
		b := &blocks{isa: v, Format: format}
		if format.LevelBits == 8 && !b.isSigned() {
			b.Offset = 128
		}
		entry("quant.%s: {\nLanes: %d,", format.Name, v.lanes())
		b.round()
		b.dots()
		b.unpack()
		b.tile()
		entry("},")
	}
	entry("}")
}

func (b *blocks) function(field, signature string) string {
	return b.begin(b.Name+field, signature)
}

func (b *blocks) eachFloat(x float32) Op {
	return b.eachLane(func(int) int { return int(math.Float32bits(x)) })
}

func (b *blocks) round() {
	entry("Round: %s,", b.function("Round", bf.Round))
	b.holding(16, func() {
		dst, x := pointer("dst"), pointer("x")
		countDown("step", integer("steps"), 1, func() {
			var quads []vec
			for _, quad := range b.QuadOrder() {
				quads = append(quads, b.quadOfEachGroup(x.Offset(16*quad)))
			}
			largest := b.largestOf(quads)
			inverse := b.div(b.inRegister(b.eachFloat(127)), b.apply(VMAXPS, b.eachFloat(bf.LeastPeak), largest))
			scale := b.apply(VDIVPS, b.eachFloat(127), largest)
			low, high := b.toLevels(quads[:4], inverse), b.toLevels(quads[4:], inverse)
			b.store(dst.Offset(bf.LowVector*b.bytes), low)
			b.store(dst.Offset(bf.HighVector*b.bytes), high)
			b.store(dst.Offset(bf.ScaleVector*b.bytes), scale)
			if !b.isSigned() {
				b.store(dst.Offset(bf.SumVector*b.bytes), b.correction(low, high, scale))
			}
			advance(bf.RoundedVectors*b.bytes, dst)
			advance(4*32*b.stepGroups(), x)
		})
		end()
	})
}

func (b *blocks) quadOfEachGroup(first Mem) vec {
	x := b.vec()
	if !b.wide() {
		VBROADCASTF128(first, x)
		VINSERTF128(U8(1), first.Offset(4*32), x, x)
		return x
	}
	VBROADCASTF32X4(first, x)
	for lane := 1; lane < b.stepGroups(); lane++ {
		VINSERTF32X4(U8(lane), first.Offset(4*32*lane), x, x)
	}
	return x
}

// largestOf returns the largest magnitude in each lane. It compares bits, so that a NaN wins.
func (b *blocks) largestOf(quads []vec) vec {
	magnitude := b.eachLane(func(int) int { return math.MaxInt32 })
	largest := b.keep(quads[0], magnitude)
	for _, quad := range quads[1:] {
		largest = b.apply(VPMAXSD, b.keep(quad, magnitude), largest)
	}
	for _, swap := range []uint8{0xb1, 0x4e} {
		largest = b.apply(VPMAXSD, b.shuffle(largest, largest, swap), largest)
	}
	return largest
}

func (b *blocks) toLevels(quads []vec, inverse vec) vec {
	pair := func(first int) vec {
		return b.apply(VPACKSSDW, b.nearestInt(b.mul(quads[first+1], inverse)), b.nearestInt(b.mul(quads[first], inverse)))
	}
	return b.apply(VPACKSSWB, pair(2), pair(0))
}

// correction returns what takes the weights' offset out of an integer sum, or the float that their minima multiply.
func (b *blocks) correction(low, high, scale vec) vec {
	ones := b.inRegister(b.eachByte(1))
	sums := b.apply(VPADDW, b.apply(VPMADDUBSW, low, ones), b.apply(VPMADDUBSW, high, ones))
	sums = b.apply(VPMADDWD, b.table(2, func(int) int { return -max(b.Offset, 1) }), sums)
	for _, swap := range []uint8{0xb1, 0x4e}[:b.Sharing()/2] {
		sums = b.addInt(sums, b.shuffle(sums, sums, swap))
	}
	sums = b.keep(sums, b.table(4, func(place int) int { return min(place%b.Sharing(), 1) - 1 }))
	if b.HasMinima {
		return b.mul(b.toFloat(sums), scale)
	}
	return sums
}

// alongRows goes through so many groups of some rows, in turns of a block or a step, whichever is longer. Step is
// given a function that unpacks a row's weights. If the last step is short, the scales beyond its end are zero.
func (b *blocks) alongRows(label string, rows []Mem, step func(unpack func(row int) unpacked)) {
	groups, ahead := integer("groups"), integer("ahead")
	turnGroups := max(b.Groups, b.stepGroups())
	turnBytes := turnGroups / b.Groups * b.Size
	turn := func(beyond *Mem) {
		var opened []func(int) unpacked
		for _, row := range rows {
			for line := 0; line < turnBytes; line += 64 {
				PREFETCHT0(row.Idx(ahead, 1).Offset(line))
			}
			opened = append(opened, b.open(row))
		}
		for first := 0; first < turnGroups; first += b.stepGroups() {
			step(func(row int) unpacked {
				u := opened[row](first)
				if beyond != nil {
					u.scales = b.apply(VANDNPS, u.scales, b.load(*beyond))
				}
				return u
			})
		}
	}
	countDown(label, groups, turnGroups, func() {
		turn(nil)
		advance(turnBytes, rows...)
	})
	if b.Groups < turnGroups {
		SHLQ(U8(4), groups)
		JZ(LabelRef(label + "_whole"))
		beyond := Mem{Base: GP64()}
		LEAQ(zerosThenOnes().Offset(64), beyond.Base)
		SUBQ(groups, beyond.Base)
		turn(&beyond)
		Label(label + "_whole")
	}
}

func (b *blocks) dots() {
	most := 8
	if !b.wide() {
		most = 4
		if b.Groups > 1 {
			most = 3
		}
	}
	var names []string
	for rows := 1; rows <= most; rows++ {
		names = append(names, b.function(fmt.Sprint("Dots", rows), bf.Dots))
		b.holding(b.spareRegisters()-2*rows, func() { b.dotsOf(rows) })
	}
	entry("Dots: []%s{%s},", bf.Dots, strings.Join(names, ", "))
}

// spareRegisters returns those of AVX-512 that multiplying a step of two columns leaves.
func (b *blocks) spareRegisters() int {
	if b.Groups > 1 {
		return 16
	}
	return 20
}

// dotsOf takes two columns at a time. On AVX-512 they share each load of x, and on AVX2 they follow one another.
func (b *blocks) dotsOf(rows int) {
	Label("pair")
	sums := make([][2]vec, rows)
	passes := [][]int{{0}, {1}}
	if b.wide() {
		passes = [][]int{{0, 1}}
	}
	for _, together := range passes {
		var columns []Mem
		for _, col := range together {
			columns = append(columns, pointer("weights"))
			stride := integer("stride")
			ADDQ(stride, paramAt("weights"))
			for row := range rows {
				sums[row][col] = b.zero()
			}
		}
		x, xRow := []Mem{pointer("x")}, integer("xRow") // a register for each three rows
		for 3*len(x) < rows {
			x = append(x, Mem{Base: newRows(x[len(x)-1], xRow).lower})
		}
		b.alongRows(fmt.Sprint("groups", together[0]), columns, func(unpack func(int) unpacked) {
			var weights []unpacked
			for i := range columns {
				weights = append(weights, unpack(i))
			}
			for row := range rows {
				b.addProducts(sums[row][together[0]:], rowsOf{upper: x[row/3].Base, stride: xRow}.at(row%3), weights)
			}
			advance(bf.RoundedVectors*b.bytes, x...)
		})
	}
	eachRow(pointer("sums"), rows, func(row int, home Mem) { b.addLanesOfPair(home, sums[row]) })
	ADDQ(I8(8), paramAt("sums"))
	SUBQ(I8(2), paramAt("cols"))
	JG(LabelRef("pair"))
	end()
}

// addProducts multiplies a step of one row of x by each column's weights.
func (b *blocks) addProducts(sums []vec, x Mem, weights []unpacked) {
	part := func(vector int) Op {
		if len(weights) > 1 {
			return b.load(x.Offset(vector * b.bytes))
		}
		return x.Offset(vector * b.bytes)
	}
	var products []vec
	if b.wide() {
		products = b.dotsOfBytes(part, weights)
	} else {
		products = []vec{b.dotsOfPairs(part, weights[0])}
	}
	scale := part(bf.ScaleVector)
	for i, w := range weights {
		VFMADD231PS(b.toFloat(products[i]), b.apply(VMULPS, scale, w.scales), sums[i])
	}
	if b.HasMinima {
		total := part(bf.SumVector)
		for i, w := range weights {
			VFMADD231PS(total, w.minima, sums[i])
		}
	}
}

func (b *blocks) zero() vec {
	x := b.vec()
	VXORPS(x, x, x)
	return x
}

func (b *blocks) dotsOfBytes(x func(vector int) Op, weights []unpacked) []vec {
	var products []vec
	if b.HasMinima {
		products = []vec{b.zero(), b.zero()}
	} else {
		correction := b.inRegister(x(bf.SumVector))
		products = []vec{correction, b.clone(correction)}
	}
	low := x(bf.LowVector)
	for i, w := range weights {
		VPDPBUSD(low, w.low, products[i])
	}
	high := x(bf.HighVector)
	for i, w := range weights {
		VPDPBUSD(high, w.high, products[i])
	}
	return products
}

func (b *blocks) dotsOfPairs(x func(vector int) Op, w unpacked) vec {
	if b.isSigned() {
		products := func(levels vec, vector int) vec {
			return b.widenPairs(b.signedPairs(b.apply(VPABSB, levels), levels, b.inRegister(x(vector))))
		}
		return b.addInt(products(w.low, bf.LowVector), products(w.high, bf.HighVector))
	}
	pairs := b.apply(VPADDW, b.apply(VPMADDUBSW, x(bf.LowVector), w.low), b.apply(VPMADDUBSW, x(bf.HighVector), w.high))
	if b.HasMinima {
		return b.widenPairs(pairs)
	}
	return b.apply(VPADDD, x(bf.SumVector), b.widenPairs(pairs))
}

// signedPairs returns the 16-bit sums of neighbouring products of signed bytes. None of x is -128.
func (b *blocks) signedPairs(magnitudes vec, levels Op, x vec) vec {
	return b.apply(VPMADDUBSW, b.apply(fixed(VPSIGNB), levels, x), magnitudes)
}

func (b *blocks) widenPairs(pairs vec) vec {
	return b.apply(VPMADDWD, b.table(2, func(int) int { return 1 }), pairs)
}

// addLanesOfPair adds the lanes of each of two vectors to its float at home.
func (b *blocks) addLanesOfPair(home Mem, sums [2]vec) {
	x := b.add(b.apply(VUNPCKLPS, sums[1], sums[0]), b.apply(VUNPCKHPS, sums[1], sums[0]))
	other := b.vec()
	if b.wide() {
		VEXTRACTF64X4(U8(1), x, other.AsY())
		VADDPS(other.AsY(), x.AsY(), x.AsY())
		VEXTRACTF32X4(U8(1), x.AsY(), other.AsX())
	} else {
		VEXTRACTF128(U8(1), x, other.AsX())
	}
	VADDPS(other.AsX(), x.AsX(), x.AsX())
	VMOVHLPS(x.AsX(), x.AsX(), other.AsX())
	VADDPS(other.AsX(), x.AsX(), x.AsX())
	VMOVSD(home, other.AsX())
	VADDPS(other.AsX(), x.AsX(), x.AsX())
	VMOVSD(x.AsX(), home)
}

func (b *blocks) unpack() {
	entry("Unpack: %s,", b.function("Unpack", bf.Unpack))
	b.holding(16, func() {
		dst, weights := pointer("dst"), pointer("weights")
		countDown("column", integer("cols"), 1, func() {
			to := copyOf(dst.Base)
			b.alongRows("groups", []Mem{copyOf(weights.Base)}, func(unpack func(int) unpacked) {
				u := unpack(0)
				if b.HasMinima {
					u.scales = b.apply(VUNPCKLPS, u.minima, u.scales)
				}
				b.store(to.Offset(bf.LowVector*b.bytes), u.low)
				b.store(to.Offset(bf.HighVector*b.bytes), u.high)
				b.store(to.Offset(bf.ScaleVector*b.bytes), u.scales)
				advance(bf.UnpackedVectors*b.bytes, to)
			})
			ADDQ(paramAt("dstRow"), dst.Base)
			ADDQ(paramAt("stride"), weights.Base)
		})
		end()
	})
}
