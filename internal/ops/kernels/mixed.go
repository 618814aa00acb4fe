package kernels

import (
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/kernel"
)

// The kernels of this file give float32 products of operands of which one or both are 16-bit floats. Each operand
// is two arguments, a narrow and a wide one, of which one is empty.

type half interface {
	dtype.Float16 | dtype.BFloat16
}

// factors is an operand of a product that is computed in W.
type factors[W kernel.Number] interface{ at(i int) W }

// storedAs is an operand of one type.
type storedAs[T kernel.StoredFloat | kernel.Integer, W kernel.Number] []T

func (s storedAs[T, W]) at(i int) W { return kernel.Convert[W](s[i]) }

// MixedMatMul is [MatMul] in mixed types.
//
//accel:group size=64
func MixedMatMul[T half](g kernel.Group, c []float32, a []T, aWide []float32, b []T, bWide []float32, m, n, k, aBatch, aRow, aCol, bBatch, bRow, bCol int) {
	multiplyTile[float32](g, c, floats[T, float32]{a, aWide}, floats[T, float32]{b, bWide}, m, n, k, aBatch, aRow, aCol, bBatch, bRow, bCol)
}

// MixedDotProducts is [DotProducts] in mixed types. The sums are its result, or its partial sums if run is less than k.
//
//accel:group size=64
func MixedDotProducts[T half](g kernel.Group, sums []float32, a []T, aWide []float32, b []T, bWide []float32,
	results, m, n, k, run, lanes, aBatch, aRow, aCol, bBatch, bRow, bCol int,
) {
	multiplyDots(g, sums[:0], sums, floats[T, float32]{a, aWide}, floats[T, float32]{b, bWide}, results, m, n, k, run, lanes, aBatch, aRow, aCol, bBatch, bRow, bCol)
}
