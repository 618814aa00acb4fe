package cpu

import (
	"github.com/accel/accel/internal/host/simd"
	"github.com/accel/accel/kernel"
)

// panelOf multiplies by a matrix of one tile's width or less, whose rows are whole vectors.
type panelOf[T kernel.Float] struct {
	loops   *simd.Matrix[T]
	vectors int // in use in each row
}

// panelWidth returns the elements from one row of a panel to the next.
func panelWidth[T kernel.Float](loops *simd.Matrix[T]) int { return loops.Lanes * len(loops.Tiles[0]) }

// multiply computes the panel c = a*b, or c += a*b, where a is rows by terms.
func (p panelOf[T]) multiply(c, a, b []T, rows, terms, aRow, aCol int, accumulate bool) {
	width, size := panelWidth(p.loops), sizeOf[T]()
	_, _, _ = c[(rows-1)*width+p.vectors*p.loops.Lanes-1], a[(rows-1)*aRow+(terms-1)*aCol], b[(terms-1)*width+p.vectors*p.loops.Lanes-1]
	for row := 0; row < rows; {
		n := min(simd.TileRows, rows-row)
		if left := rows - row; left > simd.TileRows && left < simd.TileRows+3 {
			n = (left + 1) / 2 // a tile of one or two rows would wait on its own sums
		}
		p.loops.Tiles[n-1][p.vectors-1](&c[row*width], &a[row*aRow], &b[0], terms, size*width, size*aRow, size*aCol, size*width, accumulate)
		row += n
	}
}
