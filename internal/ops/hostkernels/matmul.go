package hostkernels

import "github.com/accel/accel/kernel"

// IntegerRows is kernels.MatMul for a b whose rows are contiguous. It gives a group to each row of the result.
//
//accel:group size=1
func IntegerRows[T kernel.Integer](g kernel.Group, c, a, b []T, m, n, k, aBatch, aRow, aCol, bBatch, bRow, _ int) {
	batch, row := g.Index/m, g.Index%m
	left, right, to := batch*aBatch+row*aRow, batch*bBatch, g.Index*n
	for range g.Size {
		for col := range n {
			c[to+col] = 0
		}
		for term := range k {
			factor := a[left+term*aCol]
			for col := range n {
				c[to+col] += factor * b[right+term*bRow+col]
			}
		}
	}
}

// IntegerDots is [IntegerRows] for an a whose rows are contiguous, and a b whose columns are.
//
//accel:group size=1
func IntegerDots[T kernel.Integer](g kernel.Group, c, a, b []T, m, n, k, aBatch, aRow, _, bBatch, _, bCol int) {
	batch, row := g.Index/m, g.Index%m
	left := batch*aBatch + row*aRow
	for range g.Size {
		for col := range n {
			right := batch*bBatch + col*bCol
			var sum T
			for term := range k {
				sum += a[left+term] * b[right+term]
			}
			c[g.Index*n+col] = sum
		}
	}
}
