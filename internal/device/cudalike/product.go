package cudalike

import (
	"errors"
	"math"
	"slices"
	"unsafe"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/kernel"
)

// productProgram is kernels.MatMul or kernels.MixedMatMul through the vendor's BLAS. The portable kernel takes the calls that BLAS
// cannot express, and is compiled only if there is one.
type productProgram struct {
	*generatedProgram
	blas    *BLAS
	isMixed bool
}

func (d *device) blasFor(k *kernel.Kernel) *BLAS {
	if !slices.Contains(kernels.MatMulKernel, k) && !slices.Contains(kernels.MixedMatMulKernel, k) {
		return nil
	}
	if element := k.Params()[1].DType; element.IsFloat() {
		return d.blasOf(element)
	}
	return nil
}

func (d *device) UsesLibrary(k *kernel.Kernel) bool { return d.blasFor(k) != nil }

func (p *productProgram) Prepare(calls []driver.Call) error {
	for i := range calls {
		if !p.describe(&Product{}, &calls[i]) {
			return p.generatedProgram.Prepare(calls)
		}
	}
	return nil
}

// The scalars of a product.
var (
	narrowOne float32 = 1
	wideOne   float64 = 1
	zero      float64
)

// describe reports whether BLAS can do a call.
func (p *productProgram) describe(product *Product, call *driver.Call) bool {
	bits := func(a *driver.Arg) uint64 { return a.Bits }
	if p.isMixed {
		return product.describe(kernels.MixedMatMulArgsOf(call.Args, bits).AsMatMul(func(a *driver.Arg) bool { return a.Size == 0 }))
	}
	return product.describe(kernels.MatMulArgsOf(call.Args, bits))
}

// describe takes a row-major C = A·B for the column-major Cᵀ = Bᵀ·Aᵀ.
func (p *Product) describe(args kernels.MatMulArgs[*driver.Arg]) bool {
	m, n, k, element := args.M, args.N, args.K, args.C.DType
	if min(m, n, k) < 1 || args.A.DType != args.B.DType {
		return false
	}
	batches := element.Count(args.C.Size) / (m * n)
	*p = Product{
		Type: args.A.DType, ResultType: element, M: uintptr(n), N: uintptr(m), K: uintptr(k), Batches: uintptr(batches),
		C:   Matrix{Address: addressOf(args.C.Span), Leading: uintptr(n), Batch: uintptr(m * n)},
		One: uintptr(unsafe.Pointer(&narrowOne)), Zero: uintptr(unsafe.Pointer(&zero)),
	}
	if element == dtype.F64 {
		p.One = uintptr(unsafe.Pointer(&wideOne))
	}
	return max(m, n, k, batches) <= math.MaxInt32 &&
		p.A.describe(args.B.Span, k, n, args.BBatch, args.BRow, args.BCol) &&
		p.B.describe(args.A.Span, m, k, args.ABatch, args.ARow, args.ACol)
}

// describe takes a row-major matrix with its strides, and reports whether BLAS can step through its transpose.
func (x *Matrix) describe(span driver.Span, rows, cols, batch, row, col int) bool {
	var leading int
	switch {
	case (col == 1 || cols == 1) && (row >= cols || rows == 1):
		leading = leadingDimension(rows, cols, row)
	case (row == 1 || rows == 1) && (col >= rows || cols == 1):
		leading = leadingDimension(cols, rows, col)
		x.Transposed = true
	default:
		return false
	}
	x.Address, x.Leading, x.Batch = addressOf(span), uintptr(leading), uintptr(batch)
	return leading <= math.MaxInt32
}

// leadingDimension returns the step between so many lines of one length. BLAS checks it even for a lone line, whose
// own stride may be anything.
func leadingDimension(lines, length, stride int) int {
	if lines == 1 {
		return length
	}
	return stride
}

// prepareBLAS gives the stream a handle of its own, since a handle's workspace serves one stream at a time.
func (s *stream) prepareBLAS(blas *BLAS) error {
	if s.blas != 0 {
		return nil
	}
	handle, err := blas.Create.Get()
	if err != nil {
		return err
	}
	if err = blas.SetStream.DoQuick(handle, s.handle); err == nil && blas.Configure != nil {
		err = blas.Configure(handle)
	}
	if err != nil {
		return errors.Join(err, blas.Destroy.DoQuick(handle))
	}
	s.blas = handle
	return nil
}

func (s *stream) multiply(blas *BLAS) error {
	if err := s.prepareBLAS(blas); err != nil {
		return err
	}
	return blas.Multiply(s.blas, &s.product)
}
