package tensor

import (
	"github.com/accel/accel"
	"github.com/accel/accel/internal/ops/kernels"
)

// RMSNorm divides each run along the last axis by its root mean square, then multiplies by weight, a vector
// as long as the run, or nil for none. Epsilon is added to the mean square.
func (o Ops) RMSNorm(x, weight *Tensor, epsilon float64) *Tensor {
	return o.runStored("RMSNorm", func(t *Scope) *Tensor {
		t.autocast(&x, &weight)
		k := t.instance(kernels.RMSNormKernel, x.dtype)
		t.checkLayerNorm(x, epsilon)
		rows, scale := t.Contiguous(x), t.perColumn(x, weight)
		return o.produce(x.dtype, x.shape, contiguous, func(out *Tensor) error {
			return t.stream.Launch(k, []int{rowCount(x)}, out.Arg(), rows.Arg(), scale, accel.Value(x.Dim(-1)), accel.Value(epsilon))
		})
	}, x)
}
