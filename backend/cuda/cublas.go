package cuda

import (
	"fmt"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/device/cudalike"
	"github.com/accel/accel/kernel"
)

var blasTypes = map[dtype.DType]uintptr{dtype.F32: typeF32, dtype.F64: typeF64, dtype.F16: typeF16, dtype.BF16: typeBF16}

func openBLAS(driverVersion int) *cudalike.BLAS {
	files := map[int]cudalike.Files{}
	for major := 11; major <= 13; major++ {
		files[major] = cudalike.Files{Linux: []string{fmt.Sprint("libcublas.so.", major)}, Windows: []string{fmt.Sprintf("cublas64_%d.dll", major)}}
	}
	library, err := toolkit.Open(versioned(driverVersion, files), explainBLAS)
	if err != nil {
		return nil
	}
	if blas := bindBLAS(library); len(library.Missing) == 0 {
		return blas
	}
	return nil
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
	operation := func(x *cudalike.Matrix) uintptr { return kernel.Select[uintptr](x.Transposed, transposed, asItIs) }
	return &cudalike.BLAS{
		Create: l.Function("cublasCreate_v2"), SetStream: l.Function("cublasSetStream_v2"), Destroy: l.Function("cublasDestroy_v2"),
		// Ampere brought bf16 to cuBLAS.
		Takes:     func(c *cudalike.Card, t dtype.DType) bool { return t != dtype.BF16 || c.Capability.Major >= 8 },
		Configure: func(handle uintptr) error { return setMathMode.DoQuick(handle, sumAtFullWidth) },
		Multiply: func(handle uintptr, p *cudalike.Product) error {
			t := blasTypes[p.Type]
			return gemm.DoQuick(handle, operation(&p.A), operation(&p.B), p.M, p.N, p.K,
				p.One, p.A.Address, t, p.A.Leading, p.A.Batch, p.B.Address, t, p.B.Leading, p.B.Batch,
				p.Zero, p.C.Address, t, p.C.Leading, p.C.Batch,
				p.Batches, kernel.Select[uintptr](p.Type == dtype.F64, sumInF64, sumInF32), defaultAlgorithm)
		},
	}
}
