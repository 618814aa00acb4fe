package ptx

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"
	"sync"

	"github.com/accel/accel/internal/compiler/ir"
)

// sine returns the sine or cosine of a float64.
func (m maths) sine(x value, cosine bool) value {
	size := m.abs(x)
	quarters, r := m.quarterTurns(size)
	isSmall := m.is(size, "lt", math.Pi/4)
	quarters = m.choose(isSmall, m.integer(ir.U64, 0), quarters)
	r = m.choose(isSmall, size, r)
	if cosine {
		quarters = m.add(quarters, m.integer(ir.U64, 1))
	}

	square := m.mul(r, r)
	odd := m.mul(r, m.series(square, 9, func(k float64) float64 { return math.Pow(-1, k) / factorial(2*k+1) }))
	even := m.series(square, 10, func(k float64) float64 { return math.Pow(-1, k) / factorial(2*k) })
	result := m.choose(m.isTrue(m.bitwise("and", quarters, m.integer(ir.U64, 1))), even, odd)
	result = m.bitwise("xor", result, m.sign(m.shiftLeft(quarters, m.count(62))))
	if !cosine {
		result = m.bitwise("xor", result, m.sign(x))
	}
	return m.choose(m.is(size, "lt", math.Inf(1)), result, m.number(math.NaN()))
}

// quarterTurns returns n mod 4 and r, where x is n π/2 + r. As Payne and Hanek did, it multiplies by only those
// bits of 2/π that reach the last two bits of n and the fraction.
func (m maths) quarterTurns(x value) (quarters, r value) {
	const firstExponent = 1013 // at which the window starts with the table
	word := func(n int) value { return m.integer(ir.U64, n) }
	bits := as(ir.U64, x)
	digits := m.bitwise("or", m.bitwise("and", bits, word(1<<52-1)), word(1<<52))
	start := m.sub(m.typed("max", m.shiftRight(bits, m.count(52)), word(firstExponent)), word(firstExponent))

	if m.globals.Len() == 0 {
		m.globals.WriteString(twoOverPi())
	}
	first := m.add(m.op(ir.U64, "cvta.global.u64", value{name: "twoOverPi"}), m.shiftLeft(m.shiftRight(start, m.count(6)), m.count(3)))
	load := func(i int) value { return m.op(ir.U64, "ld.u64", at(m.add(first, word(8*i)))) }
	shift := m.convert(ir.U32, m.bitwise("and", start, word(63)))
	window := func(i int) value {
		return m.bitwise("or", m.shiftLeft(load(i), shift), m.shiftRight(load(i+1), m.sub(m.count(64), shift)))
	}

	middle := window(1)
	carried := m.typed("mul.hi", window(2), digits)
	lower := m.add(m.mul(middle, digits), carried)
	upper := m.add(m.mul(window(0), digits), m.typed("mul.hi", middle, digits))
	upper = m.add(upper, m.choose(m.compare(lower, "lt", carried), word(1), word(0)))

	quarters = m.shiftRight(m.add(upper, word(1<<61)), m.count(62))
	fraction := as(ir.I64, m.sub(upper, m.shiftLeft(quarters, m.count(62))))
	scaled := m.fma(m.convert(m.t, lower), m.number(0x1p-64), m.convert(m.t, fraction))
	return quarters, m.mul(scaled, m.number(math.Pi/2*0x1p-62))
}

// twoOverPi declares a word of zeros and then the bits of 2/π, found by Machin's formula.
var twoOverPi = sync.OnceValue(func() string {
	const words, precision = 20, 64 * 21
	arctangent := func(times, inverse int64) *big.Int {
		sum := new(big.Int)
		term := new(big.Int).Lsh(big.NewInt(times*inverse), precision)
		for k := int64(1); term.Sign() != 0; k += 2 {
			term.Quo(term, big.NewInt(-inverse*inverse))
			sum.Sub(sum, new(big.Int).Quo(term, big.NewInt(k)))
		}
		return sum
	}
	pi := new(big.Int).Sub(arctangent(16, 5), arctangent(4, 239))
	quotient := new(big.Int).Quo(new(big.Int).Lsh(big.NewInt(2), precision+64*(words-1)), pi)
	var printed []string
	for word := range slices.Chunk(quotient.FillBytes(make([]byte, 8*words)), 8) {
		printed = append(printed, fmt.Sprintf("%#x", binary.BigEndian.Uint64(word)))
	}
	return fmt.Sprintf(".global .align 8 .u64 twoOverPi[%d] = {%s};\n", words, strings.Join(printed, ", "))
})
