package cpu_test

import (
	"math"
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/backend/cpu"
	"github.com/accel/accel/internal/host/simd"
	. "github.com/accel/accel/internal/testing/testenv"
)

// pairTile does in Go what a tile of VDPBF16PS does.
func pairTile(rows, cols int) simd.Tile[float32] {
	halves := func(pair *float32) (even, odd float32) {
		bits := math.Float32bits(*pair)
		return math.Float32frombits(bits << 16), math.Float32frombits(bits &^ 0xffff)
	}
	return func(c, a, b *float32, k, cRow, aRow, aCol, bRow int, accumulate bool) {
		for i := range rows * cols {
			sum := at(c, i/cols*cRow+4*(i%cols))
			if !accumulate {
				*sum = 0
			}
			for term := range k {
				a0, a1 := halves(at(a, i/cols*aRow+term*aCol))
				b0, b1 := halves(at(b, term*bRow+4*(i%cols)))
				*sum += a0*b0 + a1*b1
			}
		}
	}
}

// Few CPUs have AVX-512 BF16, and this checks on any that operands are packed as its tiles need.
func TestPackingOfBF16Pairs(t *testing.T) {
	set := *simd.Generic
	set.Pairs = &simd.Pairs{Matrix: simd.Matrix[float32]{Lanes: 16, Transpose8: simd.Supported()[0].F32.Transpose8}}
	for row := range simd.TileRows {
		for vectors := 1; vectors <= 4; vectors++ {
			set.Pairs.Tiles[row] = append(set.Pairs.Tiles[row], pairTile(row+1, 16*vectors))
		}
	}
	sameResults(t, "from the portable kernel's", results(t, Must(accel.NewAccelerator(cpu.NewWithLoops(&set)).Device(0)), largeProducts), portableResults(t, largeProducts))
}
