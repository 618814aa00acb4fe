package cpu_test

import (
	"testing"
	"unsafe"

	"github.com/accel/accel"
	"github.com/accel/accel/backend/cpu"
	"github.com/accel/accel/internal/host/simd"
	. "github.com/accel/accel/internal/testing/testenv"
)

const wideLanes, wideTile = 16, 64

func at(p *float32, bytes int) *float32 { return (*float32)(unsafe.Add(unsafe.Pointer(p), bytes)) }

func plainTile(rows, cols int) simd.Tile[float32] {
	return func(c, a, b *float32, k, cRow, aRow, aCol, bRow int, accumulate bool) {
		for i := range rows * cols {
			sum := at(c, i/cols*cRow+4*(i%cols))
			if !accumulate {
				*sum = 0
			}
			for term := range k {
				*sum += *at(a, i/cols*aRow+term*aCol) * *at(b, term*bRow+4*(i%cols))
			}
		}
	}
}

func edgeOf(tile func(rows, cols int) simd.Tile[float32], rows int) simd.Edge[float32] {
	return func(c, a, b *float32, k, cols, cRow, aRow, aCol, bRow, count, cStep, aStep, bStep int, accumulate bool) {
		for i := range count {
			tile(rows, cols)(at(c, i*cStep), at(a, i*aStep), at(b, i*bStep), k, cRow, aRow, aCol, bRow, accumulate)
		}
	}
}

func copyRows(dst, src *float32, dstRow, srcRow, rows, cols int) {
	for row := range rows {
		to := unsafe.Slice(at(dst, row*dstRow), (cols+wideLanes-1)&^(wideLanes-1))
		clear(to[copy(to, unsafe.Slice(at(src, row*srcRow), cols)):])
	}
}

func plainStrip(rows int, packs bool) simd.Strip[float32] {
	return func(c, a, panels, unpacked, bias, gate *float32, terms, tiles, cRow, aRow, aCol, bRow int, accumulate, relu bool) {
		for col := 0; col < tiles*wideTile; col += wideTile {
			panel := at(panels, 4*col*terms)
			if packs {
				copyRows(panel, at(unpacked, 4*col), 4*wideTile, bRow, terms, wideTile)
			}
			plainTile(rows, wideTile)(at(c, 4*col), a, panel, terms, cRow, aRow, aCol, 4*wideTile, accumulate)
		}
		for row := range rows {
			for col := range tiles * wideTile {
				result := at(c, row*cRow+4*col)
				if bias != nil {
					*result += *at(bias, 4*col)
				}
				if relu && *result <= 0 || gate != nil && *at(gate, row*cRow+4*col) <= 0 {
					*result = 0
				}
			}
		}
	}
}

// This checks on any CPU that a product is cut and packed as the tiles and strips of AVX-512 need.
func TestProductsWithWideVectors(t *testing.T) {
	set := *simd.Generic
	set.F32 = simd.Matrix[float32]{Lanes: wideLanes}
	for rows := range simd.TileRows + 1 {
		set.F32.Strips = append(set.F32.Strips, plainStrip(rows, false))
		set.F32.PackingStrips = append(set.F32.PackingStrips, plainStrip(rows, true))
		for cols := wideLanes; rows > 0 && cols <= wideTile; cols += wideLanes {
			set.F32.Tiles[rows-1] = append(set.F32.Tiles[rows-1], plainTile(rows, cols))
			set.F32.Edges[rows-1] = append(set.F32.Edges[rows-1], edgeOf(plainTile, rows))
		}
	}
	dev := Must(accel.NewAccelerator(cpu.NewWithLoops(&set)).Device(0))
	sameResults(t, "from the portable kernels'", results(t, dev, layers(true)), portableResults(t, layers(false)))
	if !testing.Short() {
		sameResults(t, "from the portable kernel's", results(t, dev, largeProducts), portableResults(t, largeProducts))
	}
}
