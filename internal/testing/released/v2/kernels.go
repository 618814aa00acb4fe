// Package v2 has kernels in version 2 of the stored form. Neither file is ever changed or generated again.
package v2

import (
	"math"
	"math/bits"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/kernel"
)

// Settings is a uniform.
type Settings struct {
	Scale   float32
	Offsets [2]int16
}

var levels = [4]float32{-1, 0.25, 2, 8}

// Decode has an index in two dimensions, a sub-slice, a table, bits, maths and random numbers.
//
//accel:elementwise uniform=settings
func Decode(at kernel.Index2, blocks []uint8, settings Settings, random kernel.Random) float32 {
	block := blocks[at.Y*at.Width : (at.Y+1)*at.Width]
	scale := dtype.Float16(uint16(block[0]) | uint16(block[1])<<8).Float32()
	level := levels[bits.OnesCount8(block[at.X])&3] + float32(settings.Offsets[at.X&1])
	r := random.Stream(at.X)
	return scale*level*settings.Scale + float32(math.Atan(float64(r.Float32())))
}

// Scan has each collective, a helper with a phase, and an atomic on floats.
//
//accel:group size=8
func Scan(g kernel.Group, x, least []float32) {
	spread := kernel.GroupMax(g, x) - kernel.GroupMin(g, x) + kernel.GroupSum(g, x)
	kernel.GroupScan(g, x)
	lower(g, least, x, spread)
}

func lower(g kernel.Group, least, x []float32, by float32) {
	var lowered [8]float32
	for item := range g.Size {
		lowered[item] = x[item] - by
	}
	for item := range g.Size {
		kernel.AtomicMin(least, 0, lowered[7-item])
	}
}
