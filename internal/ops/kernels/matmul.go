package kernels

import "github.com/accel/accel/kernel"

const (
	matMulTile  = 32 // rows and columns of a group's result
	matMulDepth = 16 // terms that it adds between two loads
	matMulSpan  = 8  // items along each side of the group
	matMulEach  = matMulTile / matMulSpan
)

// MatMulGroups returns the groups to launch for batches of m by n results.
func MatMulGroups(batches, m, n int) int {
	return batches * ((m + matMulTile - 1) / matMulTile) * ((n + matMulTile - 1) / matMulTile)
}

// MatMulShared is the elements, of the type that it computes in, in the shared arrays of [MatMul].
const MatMulShared = 2*matMulDepth*matMulTile + matMulTile*matMulTile

// MatMulArea is the results that a group of [MatMul] has room for.
const MatMulArea = matMulTile * matMulTile

// MatMulBlock returns the results that a group computes. Rows are counted on through the batches.
func MatMulBlock(group, m, n int) (top, left, rows, cols int) {
	down, across := (m+matMulTile-1)/matMulTile, (n+matMulTile-1)/matMulTile
	top, left = group/across%down*matMulTile, group%across*matMulTile
	return group/(down*across)*m + top, left, min(matMulTile, m-top), min(matMulTile, n-left)
}

// MatMul multiplies batches of m by k and k by n matrices into the contiguous
// c. The operands have strides, in elements, for the batch, row and column.
//
//accel:group size=64 wide=W
func MatMul[T kernel.StoredFloat | kernel.Integer, W kernel.Number](g kernel.Group, c, a, b []T, m, n, k, aBatch, aRow, aCol, bBatch, bRow, bCol int) {
	multiplyTile[W](g, c, storedAs[T, W](a), storedAs[T, W](b), m, n, k, aBatch, aRow, aCol, bBatch, bRow, bCol)
}

func multiplyTile[W kernel.Number, T kernel.StoredFloat | kernel.Integer, F factors[W]](g kernel.Group, c []T, a, b F, m, n, k, aBatch, aRow, aCol, bBatch, bRow, bCol int) {
	var left, right [matMulDepth * matMulTile]W // indexed by term, then by row or column
	var sums [matMulTile * matMulTile]W
	down, across := (m+matMulTile-1)/matMulTile, (n+matMulTile-1)/matMulTile
	batch := g.Index / (down * across)
	top, side := g.Index/across%down*matMulTile, g.Index%across*matMulTile

	for start := 0; start < k; start += matMulDepth {
		for item := range g.Size {
			for i := item; i < len(left); i += g.Size {
				term, along := start+i/matMulTile, i%matMulTile
				left[i], right[i] = 0, 0
				if term < k && top+along < m {
					left[i] = a.at(batch*aBatch + (top+along)*aRow + term*aCol)
				}
				if term < k && side+along < n {
					right[i] = b.at(batch*bBatch + term*bRow + (side+along)*bCol)
				}
			}
		}
		for item := range g.Size {
			for i := range matMulEach * matMulEach {
				row, col := matMulCell(item, i)
				if top+row < m && side+col < n {
					sum := sums[row*matMulTile+col]
					for term := range matMulDepth {
						sum += left[term*matMulTile+row] * right[term*matMulTile+col]
					}
					sums[row*matMulTile+col] = sum
				}
			}
		}
	}
	for item := range g.Size {
		for i := range matMulEach * matMulEach {
			if row, col := matMulCell(item, i); top+row < m && side+col < n {
				c[(batch*m+top+row)*n+side+col] = kernel.Convert[T](sums[row*matMulTile+col])
			}
		}
	}
}

// matMulCell returns where in the tile an item's i-th result lies.
func matMulCell(item, i int) (row, col int) {
	return item/matMulSpan + i/matMulEach*matMulSpan, item%matMulSpan + i%matMulEach*matMulSpan
}
