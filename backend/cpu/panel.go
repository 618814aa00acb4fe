package cpu

import (
	"github.com/accel/accel/internal/host/simd"
)

// panel multiplies by a matrix of one tile's width or less, whose rows are whole vectors.
type panel struct {
	loops   *simd.Matrix[float32]
	vectors int // in use in each row
}

// panelWidth returns the elements from one row of a panel to the next.
func panelWidth(loops *simd.Matrix[float32]) int { return loops.Lanes * len(loops.Tiles[0]) }

// multiply computes the panel c = a*b, or c += a*b, where a is rows by terms.
func (p panel) multiply(c, a, b []float32, rows, terms, aRow, aCol int, accumulate bool) {
	width := panelWidth(p.loops)
	_, _, _ = c[(rows-1)*width+p.vectors*p.loops.Lanes-1], a[(rows-1)*aRow+(terms-1)*aCol], b[(terms-1)*width+p.vectors*p.loops.Lanes-1]
	for row := 0; row < rows; {
		n := min(simd.TileRows, rows-row)
		if left := rows - row; left > simd.TileRows && left < simd.TileRows+3 {
			n = (left + 1) / 2 // a tile of one or two rows would wait on its own sums
		}
		p.loops.Tiles[n-1][p.vectors-1](&c[row*width], &a[row*aRow], &b[0], terms, 4*width, 4*aRow, 4*aCol, 4*width, accumulate)
		row += n
	}
}
