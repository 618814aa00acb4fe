package cuda

import (
	"fmt"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/device/cudalike"
)

var blasTypes = map[dtype.DType]uintptr{dtype.F32: typeF32, dtype.F64: typeF64, dtype.F16: typeF16, dtype.BF16: typeBF16}

func openBLAS(c *cudalike.Card, driverVersion int) (*cudalike.BLAS, error) {
	files := map[int]cudalike.Files{}
	for major := 11; major <= 13; major++ {
		files[major] = cudalike.Files{Linux: []string{fmt.Sprint("libcublas.so.", major)}, Windows: []string{fmt.Sprintf("cublas64_%d.dll", major)}}
	}
	library, err := toolkit.Open(versioned(c, driverVersion, files), explainBLAS)
	if err != nil {
		return nil, fmt.Errorf("no cuBLAS suits this driver and card (%w); install one, or set CUDA_HOME", err)
	}
	blas := bindBLAS(library)
	blas.Refusal = func(t dtype.DType) error {
		if t == dtype.BF16 && c.Capability.Major < 8 {
			return fmt.Errorf("cuBLAS takes bf16 from sm_80 on, and the card is %s", c.Architecture)
		}
		return nil
	}
	return blas, library.CheckWhole()
}

func explainBLAS(l *cudalike.Library, status int32) error {
	if status == blasAllocFailed {
		return fmt.Errorf("%w for cuBLAS's workspace", driver.ErrOutOfMemory)
	}
	return cudalike.ExplainBy("cublasGetStatusString")(l, status)
}

// bindBLAS leaves TF32 off, as the default is.
func bindBLAS(l *cudalike.Library) *cudalike.BLAS {
	setMathMode, gemm := l.Function("cublasSetMathMode"), l.Function("cublasGemmStridedBatchedEx")
	return &cudalike.BLAS{
		Create: l.Function("cublasCreate_v2"), SetStream: l.Function("cublasSetStream_v2"), Destroy: l.Function("cublasDestroy_v2"),
		Configure: func(handle uintptr) error { return setMathMode.DoQuick(handle, sumAtFullWidth) },
		Multiply: func(handle uintptr, p *cudalike.Product) error {
			t := blasTypes[p.Type]
			sumIn := uintptr(sumInF32)
			if p.Type == dtype.F64 {
				sumIn = sumInF64
			}
			return gemm.DoQuick(handle, operation(&p.A), operation(&p.B), p.M, p.N, p.K,
				p.One, p.A.Address, t, p.A.Leading, p.A.Batch, p.B.Address, t, p.B.Leading, p.B.Batch,
				p.Zero, p.C.Address, blasTypes[p.ResultType], p.C.Leading, p.C.Batch,
				p.Batches, sumIn, defaultAlgorithm)
		},
	}
}

func operation(x *cudalike.Matrix) uintptr {
	if x.Transposed {
		return transposed
	}
	return asItIs
}
