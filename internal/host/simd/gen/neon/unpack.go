package main

import bf "github.com/accel/accel/internal/host/simd/gen/blockformat"

// This file turns a group of quantised weights into vectors.

// Lanes of so many bits.
const (
	of8  element = 1
	of16 element = 2
	of32 element = 4
	of64 element = 8
)

// The registers that no column owns. Those below them are the sums'.
const (
	scratch0 vec = 24 + iota
	scratch1
	scratch2
	scratch3
	lowNibble // 15 in each byte
	highBits  // those of a level above its nibble
	bitOfByte // 1, 2, 4 and so on, twice
)

// column is a row of weights that is being read, and the registers that it owns.
type column struct {
	bf.Format
	constants pool
	at        gpr

	low, high, scales, minima vec
	floats                    vec // the first of four, with the sixteen scales and minima of a long block
}

// newColumn takes the eight registers from first.
func newColumn(f bf.Format, constants pool, at gpr, first vec) *column {
	return &column{f, constants, at, first, first + 1, first + 2, first + 3, first + 4}
}

func loadUnpackingConstants(f bf.Format) pool {
	p := newPool()
	p.loadBytes(lowNibble, func(int) int { return 15 })
	p.loadBytes(highBits, func(int) int { return (1<<f.LevelBits - 1) &^ 15 })
	p.loadBytes(bitOfByte, func(i int) int { return 1 << (i % 8) })
	return p
}

// open reads what the groups of a long block share.
func (c *column) open() {
	switch {
	case c.HasMinima:
		// The bytes become eight scales and then eight minima, from their low bits and their high ones.
		const none = 0x80
		pick := func(to vec, starts ...int) {
			c.constants.loadBytes(to, func(i int) int { return starts[i/4] + i%4 })
			tbl(to, scratch0, to)
		}
		load(scratch0, c.at.at(0))
		pick(scratch1, 4, 12, 8, 12)
		c.constants.loadBytes(scratch2, func(i int) int { return i / 12 * -4 })
		of8.ushl(scratch1, scratch1, scratch2)
		c.constants.loadBytes(scratch2, func(i int) int { return []int{63, 15}[i/4%2] })
		and(scratch1, scratch1, scratch2)
		pick(scratch2, none, 4, none, 8)
		of8.ushr(scratch2, scratch2, 6)
		of8.shl(scratch2, scratch2, 4)
		orr(scratch1, scratch1, scratch2)
		c.scaleLevels(func(quarter int) int { return quarter / 2 })
	case c.HasHalfScales:
		load(scratch1, c.at.at(192))
		loadFirst(scratch0, c.at.at(208), 2)
		c.scaleLevels(func(int) int { return 0 })
	}
}

// scaleLevels fills the floats from the bytes of scratch1, each four times one of the 16-bit floats of scratch0.
func (c *column) scaleLevels(unit func(quarter int) int) {
	widenF16(scratch0)
	for quarter := range 4 {
		floats := c.floats + vec(quarter)
		if quarter%2 == 0 {
			of8.sxtl(scratch2, scratch1, quarter/2)
		}
		of16.sxtl(floats, scratch2, quarter%2)
		scvtf(floats, floats)
		of32.fmulLane(floats, floats, lane{scratch0, unit(quarter)})
	}
}

func (c *column) float(i int) lane { return lane{c.floats + vec(i/4), i % 4} }

// unpack reads one of the block's groups.
func (c *column) unpack(group int) {
	switch {
	case c.HasMinima:
		for half, to := range []vec{c.low, c.high} {
			c.nibble(to, c.Size-128+group/2*32+16*half, group%2)
			if c.LevelBits == 5 {
				c.addHighBits(to, 16+16*half, group)
			}
		}
		of32.dup(c.scales, c.float(group))
		of32.dup(c.minima, c.float(8+group))
	case c.HasHalfScales:
		for half, to := range []vec{scratch1, scratch2} {
			c.nibble(to, group/4*64+group%2*32+16*half, group/2%2)
			c.addHighBits(to, 128+group/4*32+16*half, group%4*2)
		}
		of64.zip1(c.low, scratch1, scratch2)
		of64.zip2(c.high, scratch1, scratch2)
		pair := c.floats + vec(group/2)
		[]func(d, n, m vec){of32.zip1, of32.zip2}[group%2](c.scales, pair, pair)
	default:
		c.unpackShort()
	}
}

// nibble takes the low or the high four bits of the bytes at an offset.
func (c *column) nibble(to vec, offset, which int) {
	load(to, c.at.at(offset))
	if which == 0 {
		and(to, to, lowNibble)
	} else {
		of8.ushr(to, to, 4)
	}
}

// addHighBits takes them from the bytes at an offset, from one bit up.
func (c *column) addHighBits(levels vec, offset, bitFrom int) {
	load(scratch0, c.at.at(offset))
	switch {
	case bitFrom < 4:
		of8.shl(scratch0, scratch0, 4-bitFrom)
	case bitFrom > 4:
		of8.ushr(scratch0, scratch0, bitFrom-4)
	}
	bit(levels, scratch0, highBits)
}

func (c *column) unpackShort() {
	load(c.scales, c.at.at(0))
	if c.LevelBits == 8 {
		loadUnaligned(c.low, c.at, 2)
		loadUnaligned(c.high, c.at, 18)
	} else {
		loadUnaligned(c.high, c.at, c.Size-16)
		and(c.low, c.high, lowNibble)
		of8.ushr(c.high, c.high, 4)
	}
	for half := 0; half < 2 && c.LevelBits == 5; half++ {
		c.constants.loadBytes(scratch0, func(i int) int { return 2 + 2*half + i/8 })
		tbl(scratch0, c.scales, scratch0)
		of8.cmtst(scratch0, scratch0, bitOfByte)
		bit(c.low+vec(half), scratch0, highBits)
	}
	of16.broadcast(c.scales)
	widenF16(c.scales)
}

// alongRows goes through so many groups of the columns, and calls use when each has been unpacked.
func alongRows(columns []*column, use func()) {
	f, ahead := columns[0].Format, param("ahead")
	repeat(param("groups"), f.Groups, func() {
		for _, c := range columns {
			scope(func() {
				later := sumOf(c.at, ahead)
				for line := 0; line < f.Size; line += cacheLine {
					prefetch(later.at(line))
				}
			})
			c.open()
		}
		for group := range f.Groups {
			for _, c := range columns {
				c.unpack(group)
			}
			use()
		}
		for _, c := range columns {
			advance(c.at, f.Size)
		}
	})
}
