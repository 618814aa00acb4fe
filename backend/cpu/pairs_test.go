package cpu_test

import (
	"math"
	"testing"
	"unsafe"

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

func interleave(dst *float32, even, odd *uint16, dstRow, srcRow, rows, cols int) {
	for row := range rows {
		bits := func(first *uint16, col int) uint32 {
			return uint32(*(*uint16)(unsafe.Add(unsafe.Pointer(first), row*srcRow+2*col)))
		}
		for col := range cols {
			*at(dst, row*dstRow+4*col) = math.Float32frombits(bits(even, col) | bits(odd, col)<<16)
		}
	}
}

// Few CPUs have AVX-512 BF16, and this checks on any that operands are packed as its tiles need.
func TestPackingOfBF16Pairs(t *testing.T) {
	set := *simd.Generic
	set.Pairs = &simd.Pairs{Matrix: simd.Matrix[float32]{Lanes: 16}, Interleave: interleave}
	for row := range simd.TileRows {
		for vectors := 1; vectors <= 4; vectors++ {
			set.Pairs.Tiles[row] = append(set.Pairs.Tiles[row], pairTile(row+1, 16*vectors))
			set.Pairs.Edges[row] = append(set.Pairs.Edges[row], edgeOf(pairTile, row+1))
		}
	}
	sameResults(t, "from the portable kernel's", results(t, Must(accel.NewAccelerator(cpu.NewWithLoops(&set)).Device(0)), largeProducts), portableResults(t, largeProducts))
}
