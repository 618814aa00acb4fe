package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"

	bf "github.com/accel/accel/internal/host/simd/gen/blockformat"
)

// quantizedTile emits the tile of a simd.Quantized. Each lane of a sum is a column, so a group's scales are applied
// once to all its products.
type quantizedTile struct {
	*blocks
	rows  int
	x, c  rowsOf
	panel Mem
	sums  []vec // by row and then vector. AVX2 has no room for them, and keeps them in c.
}

func (b *blocks) tile() {
	t := quantizedTile{blocks: b, rows: 3}
	if b.wide() {
		t.rows = 6
	}
	entry("Tile: %s,\nTileRows: %d,", b.function("Tile", bf.Tile), t.rows)
	t.x, t.c, t.panel = newRows(pointer("x"), integer("xRow")), newRows(pointer("c"), integer("cRow")), pointer("panel")

	CMPB(paramAt("accumulate"), U8(0))
	JNE(LabelRef("cleared"))
	zero := b.zero()
	t.eachSum(func(_ int, home Mem) { b.store(home, zero) })
	Label("cleared")
	if b.wide() {
		t.eachSum(func(_ int, home Mem) { t.sums = append(t.sums, b.load(home)) })
	}

	groups := integer("groups")
	Label("group")
	for place := 0; place < 4; place += b.Sharing() {
		t.addScaled(place, t.products(place))
	}
	t.advance(1, 1)
	TESTQ(I32(b.bytes-1), t.x.upper)
	JNZ(LabelRef("within"))
	t.advance((bf.RoundedVectors-1)*b.stepGroups(), (bf.UnpackedVectors-1)*b.stepGroups())
	Label("within")
	DECQ(groups)
	JNZ(LabelRef("group"))

	if b.wide() {
		t.eachSum(func(i int, home Mem) { b.store(home, t.sums[i]) })
	}
	end()
}

func (t *quantizedTile) eachSum(do func(i int, home Mem)) {
	for i := range t.rows * bf.PanelVectors {
		do(i, t.c.at(i/bf.PanelVectors).Offset(i%bf.PanelVectors*t.bytes))
	}
}

// advance moves on by so many 128-bit lanes of x and of the weights.
func (t *quantizedTile) advance(x, weights int) {
	t.x.advance(16 * x)
	advance(4*weights*bf.PanelVectors*t.bytes, t.panel)
}

// activation returns a word of a row's group, in each lane.
func (t *quantizedTile) activation(row, vector, place int) vec {
	return t.broadcast(t.x.at(row).Offset(vector*t.bytes + 4*place))
}

// weight returns where the same word of some columns lies.
func (t *quantizedTile) weight(column, vector, place int) Mem {
	return t.panel.Offset(((vector*t.lanes()+place)*bf.PanelVectors + column) * t.bytes)
}

// word is one of a group's.
type word struct{ vector, place int }

// products returns the integer sums over the places that share a scale with the first, by row and then vector.
func (t *quantizedTile) products(first int) []vec {
	var words []word
	for place := first; place < first+t.Sharing(); place++ {
		words = append(words, word{bf.LowVector, place}, word{bf.HighVector, place})
	}
	if t.wide() {
		return t.sumOfQuads(words)
	}
	return t.sumOfPairs(words)
}

func (t *quantizedTile) sumOfQuads(words []word) []vec {
	products := make([]vec, t.rows*bf.PanelVectors)
	for i := range products {
		switch {
		case t.HasMinima:
			products[i] = t.zero()
		case i%bf.PanelVectors == 0:
			products[i] = t.activation(i/bf.PanelVectors, bf.SumVector, words[0].place)
		default:
			products[i] = t.clone(products[i-1])
		}
	}
	for _, w := range words {
		levels := [bf.PanelVectors]vec{t.load(t.weight(0, w.vector, w.place)), t.load(t.weight(1, w.vector, w.place))}
		for row := range t.rows {
			x := t.activation(row, w.vector, w.place)
			for column := range levels {
				VPDPBUSD(x, levels[column], products[row*bf.PanelVectors+column])
			}
		}
	}
	return products
}

// sumOfPairs adds up products in 16 bits for as long as they are sure to fit.
func (t *quantizedTile) sumOfPairs(words []word) []vec {
	run := max(math.MaxInt16/(2*127*(1<<t.LevelBits-1)), 1)
	products, pairs := make([]vec, t.rows*bf.PanelVectors), make([]vec, t.rows*bf.PanelVectors)
	for n, w := range words {
		levels := [bf.PanelVectors]vec{t.load(t.weight(0, w.vector, w.place)), t.load(t.weight(1, w.vector, w.place))}
		magnitudes := levels
		if t.isSigned() {
			magnitudes = [bf.PanelVectors]vec{t.apply(VPABSB, levels[0]), t.apply(VPABSB, levels[1])}
		}
		for row := range t.rows {
			x := t.activation(row, w.vector, w.place)
			for column := range levels {
				i := row*bf.PanelVectors + column
				if t.isSigned() {
					pairs[i] = t.signedPairs(magnitudes[column], levels[column], x)
				} else {
					pairs[i] = t.addTo(VPADDW, pairs[i], t.apply(VPMADDUBSW, x, levels[column]))
				}
				if (n+1)%run == 0 {
					products[i], pairs[i] = t.addTo(VPADDD, products[i], t.widenPairs(pairs[i])), nil
				}
			}
		}
	}
	for row := 0; row < t.rows && !t.HasMinima && !t.isSigned(); row++ {
		correction := t.activation(row, bf.SumVector, words[0].place)
		for _, product := range products[row*bf.PanelVectors:][:bf.PanelVectors] {
			VPADDD(correction, product, product)
		}
	}
	return products
}

// addTo takes a sum that is nil before its first term.
func (*quantizedTile) addTo(add func(...Op), sum, term vec) vec {
	if sum == nil {
		return term
	}
	add(term, sum, sum)
	return sum
}

func (t *quantizedTile) addScaled(place int, products []vec) {
	scales := [bf.PanelVectors]vec{t.load(t.weight(0, bf.ScaleVector, place)), t.load(t.weight(1, bf.ScaleVector, place))}
	var scale, total vec
	t.eachSum(func(i int, home Mem) {
		row, column := i/bf.PanelVectors, i%bf.PanelVectors
		if column == 0 {
			scale = t.activation(row, bf.ScaleVector, place)
		}
		if column == 0 && t.HasMinima {
			total = t.activation(row, bf.SumVector, place)
		}
		var sum vec
		if t.wide() {
			sum = t.sums[i]
		} else {
			sum = t.load(home)
		}
		VFMADD231PS(t.toFloat(products[i]), t.mul(scale, scales[column]), sum)
		if t.HasMinima {
			VFMADD231PS(t.weight(column, bf.ScaleVector, place+1), total, sum)
		}
		if !t.wide() {
			t.store(home, sum)
		}
	})
}
