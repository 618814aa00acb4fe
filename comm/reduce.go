package comm

import (
	"fmt"
	"math"
	"unsafe"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/base/numeric"
	"github.com/accel/accel/internal/host/simd"
)

// Op is how a reduction combines the ranks' elements. For bools, Sum and Max are "or", and Product and Min "and".
type Op uint8

// The reductions. Mean is for floats.
const (
	Sum Op = iota + 1
	Product
	Min
	Max
	Mean
)

func (op Op) String() string {
	if op < Sum || op > Mean {
		return fmt.Sprintf("Op(%d)", uint8(op))
	}
	return [...]string{Sum: "sum", Product: "product", Min: "min", Max: "max", Mean: "mean"}[op]
}

// on returns the reduction that does op's job on the bytes of an element type.
func (op Op) on(element dtype.DType) Op {
	if element == dtype.Bool && op == Sum {
		return Max
	}
	return op
}

const tileLength = 1024

// reducer combines parts in their order, a tile at a time. The result may be one of them.
type reducer struct {
	total, widened [tileLength]uint64
	loops          *simd.Set
}

// chooseLoops follows ACCEL_CPU. The cpu backend reports a bad value, and a group on another device runs plain Go.
func chooseLoops() *simd.Set {
	loops, err := simd.Choose("")
	if err != nil {
		supported := simd.Supported()
		return supported[len(supported)-1]
	}
	return loops
}

func (r *reducer) reduce(result []byte, parts [][]byte, element dtype.DType, op Op) {
	op = op.on(element)
	switch {
	case element == dtype.F64:
		reduceTiles(r, result, parts, op, fold[float64], divide[float64])
	case element == dtype.F32:
		reduceTiles(r, result, parts, op, r.foldFloat32, r.divideFloat32)
	case element.IsHalf():
		r.reduceHalves(result, parts, element, op)
	case numeric.IsSigned(element):
		reduceIntegers[int8, int16, int32, int64](r, result, parts, element.Size(), op)
	default: // unsigned, or Bool
		reduceIntegers[uint8, uint16, uint32, uint64](r, result, parts, element.Size(), op)
	}
}

// reduceIntegers works in whichever of the types has that size.
func reduceIntegers[T1, T2, T4, T8 number](r *reducer, result []byte, parts [][]byte, size int, op Op) {
	switch size {
	case 1:
		reduceTiles(r, result, parts, op, fold[T1], nil)
	case 2:
		reduceTiles(r, result, parts, op, fold[T2], nil)
	case 4:
		reduceTiles(r, result, parts, op, fold[T4], nil)
	case 8:
		reduceTiles(r, result, parts, op, fold[T8], nil)
	}
}

type number interface {
	float64 | float32 | int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
}

func elements[T number](data []byte) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(data))), len(data)/int(unsafe.Sizeof(T(0))))
}

func tileOf[T number](room *[tileLength]uint64, length int) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(room)), length)
}

func reduceTiles[T number](r *reducer, result []byte, parts [][]byte, op Op, fold func(out, a, b []T, op Op), divide func([]T, int)) {
	all := elements[T](result)
	for begin := 0; begin < len(all); begin += tileLength {
		end := min(begin+tileLength, len(all))
		total := elements[T](parts[0])[begin:end]
		out := tileOf[T](&r.total, end-begin)
		for i, part := range parts[1:] {
			if i == len(parts)-2 {
				out = all[begin:end]
			}
			fold(out, total, elements[T](part)[begin:end], op)
			total = out
		}
		if op == Mean {
			divide(total, len(parts))
		}
	}
}

// reduceHalves computes in float32, and rounds once.
func (r *reducer) reduceHalves(result []byte, parts [][]byte, element dtype.DType, op Op) {
	const width = 2
	halves := &r.loops.Halves
	for offset := 0; offset < len(result); offset += tileLength * width {
		length := min(tileLength, (len(result)-offset)/width)
		total := tileOf[float32](&r.total, length)
		widened := tileOf[float32](&r.widened, length)
		halves.Widen(total, unsafe.Pointer(&parts[0][offset]), element)
		for _, part := range parts[1:] {
			halves.Widen(widened, unsafe.Pointer(&part[offset]), element)
			r.foldFloat32(total, total, widened, op)
		}
		if op == Mean {
			r.divideFloat32(total, len(parts))
		}
		halves.Narrow(unsafe.Pointer(&result[offset]), total, element)
	}
}

func fold[T number](out, a, b []T, op Op) {
	a, b = a[:len(out)], b[:len(out)]
	switch op {
	case Sum, Mean:
		for i := range out {
			out[i] = a[i] + b[i]
		}
	case Product:
		for i := range out {
			out[i] = a[i] * b[i]
		}
	case Min:
		for i := range out {
			out[i] = min(a[i], b[i])
		}
	case Max:
		for i := range out {
			out[i] = max(a[i], b[i])
		}
	}
}

func (r *reducer) foldFloat32(out, a, b []float32, op Op) {
	switch op {
	case Sum, Mean:
		r.loops.Add(out, a, b)
	case Product:
		r.loops.Mul(out, a, b)
	default:
		fold(out, a, b, op)
	}
}

func divide[T float64 | float32](x []T, by int) {
	for i := range x {
		x[i] /= T(by)
	}
}

func (r *reducer) divideFloat32(x []float32, by int) {
	if by&(by-1) != 0 {
		divide(x, by)
		return
	}
	r.loops.Affine(x, x, float32(math.Copysign(0, -1)), 1/float32(by)) // exact for a power of two, and adding -0 changes nothing
}
