package hip

import (
	"fmt"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/device/cudalike"
)

const (
	blasMemoryError = 5
	asItIs          = 111
	transposed      = 112
	noAtomics       = 0 // so that results repeat
)

var blasTypes = map[dtype.DType]uintptr{dtype.F16: 150, dtype.F32: 151, dtype.F64: 152, dtype.BF16: 168}

func openBLAS(c *cudalike.Card, runtime version) (*cudalike.BLAS, error) {
	l, err := toolkit.Open(cudalike.Files{Linux: []string{fmt.Sprint("librocblas.so.", runtime.major-2)}, Windows: []string{"rocblas.dll"}}, explainBLAS)
	if err != nil {
		return nil, fmt.Errorf("rocBLAS is missing (%w); install it, or set ROCM_PATH", err)
	}
	setAtomics, gemm := l.Function("rocblas_set_atomics_mode"), l.Function("rocblas_gemm_strided_batched_ex")
	blas := &cudalike.BLAS{
		Create: l.Function("rocblas_create_handle"), SetStream: l.Function("rocblas_set_stream"), Destroy: l.Function("rocblas_destroy_handle"),
		Configure: func(handle uintptr) error { return setAtomics.DoQuick(handle, noAtomics) },
		Multiply: func(handle uintptr, p *cudalike.Product) error {
			t, result := blasTypes[p.Type], blasTypes[p.ResultType]
			return gemm.DoQuick(handle, operation(&p.A), operation(&p.B), p.M, p.N, p.K,
				p.One, p.A.Address, t, p.A.Leading, p.A.Batch, p.B.Address, t, p.B.Leading, p.B.Batch,
				p.Zero, p.C.Address, result, p.C.Leading, p.C.Batch, p.C.Address, result, p.C.Leading, p.C.Batch,
				p.Batches, blasTypes[p.Type.Wide()], 0, 0, 0)
		},
	}
	if err := l.CheckWhole(); err != nil {
		return nil, err
	}
	return blas, checkKernels(gemm.File(), c.Architecture)
}

func explainBLAS(l *cudalike.Library, status int32) error {
	if status == blasMemoryError {
		return fmt.Errorf("%w for rocBLAS's workspace", driver.ErrOutOfMemory)
	}
	return cudalike.ExplainBy("rocblas_status_to_string")(l, status)
}

func operation(x *cudalike.Matrix) uintptr {
	if x.Transposed {
		return transposed
	}
	return asItIs
}
