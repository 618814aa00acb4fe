package optim

import (
	"github.com/accel/accel"
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/tensor"
)

// ClipGradNorm scales the gradients in place so that their joint Euclidean norm is at most
// limit, as PyTorch's clip_grad_norm_ does. It returns the norm that they had, as F32 or F64,
// in a tensor that the scope owns. It does not wait. If the norm is NaN, so are the results.
func ClipGradNorm(t *tensor.Scope, grads []*tensor.Tensor, limit float64) *tensor.Tensor {
	if t.Err() == nil {
		err := checkFloats(t.Stream(), "gradient", grads)
		if err == nil && !(limit >= 0) {
			err = invalid("the limit is %v, and must be at least 0", limit)
		}
		t.Fail(failure("ClipGradNorm", t.Stream(), err))
	}
	if t.Err() != nil {
		return tensor.Upload[float32](t, nil) // invalid, as every result now is
	}

	wide := grads[0].DType().Wide()
	norms, scale := t.Empty(wide, len(grads)), t.Empty(wide)
	defer t.Free(norms)
	defer t.Free(scale)
	calls := make([]accel.Call, len(grads))
	for i, grad := range grads {
		t.Into(norms.Select(0, i)).Norm(grad)
		calls[i] = accel.Call{Shape: grad.Shape(), Args: []accel.Arg{grad.Arg(), grad.Arg(), scale.Arg()}}
	}
	total := t.Norm(norms)
	if t.Launch(kernels.ClipScaleKernel.For(wide), nil, scale.Arg(), total.Arg(), accel.Value(limit)) == nil {
		t.Fail(failure("ClipGradNorm", t.Stream(), t.Stream().LaunchEach(kernels.MulKernel.For(wide), calls)))
	}
	return total
}
