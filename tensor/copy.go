package tensor

import (
	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/core/layout"
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/kernel"
)

// Copy writes src to dst and returns dst. It broadcasts, and converts as [Ops.Cast] does.
// Either may be pinned or on another device, though dst must then be contiguous; see
// [accel.Stream.Copy] for when that waits. With a [Scalar] it fills dst.
func (t *Scope) Copy(dst, src *Tensor) *Tensor {
	return t.run("Copy", func(*Scope) *Tensor {
		var strides [MaxRank]int
		switch {
		case !t.check(dst.checkStored()):
			return nil
		case !layout.Broadcast(strides[:], dst.shape, src.shape, src.strides):
			return t.failf("the source %s does not broadcast to the destination %s", src.describe(), dst.describe())
		case t.holds(dst) && (t.holds(src) || src.isScalar()):
			return Ops{t, dst}.convert(src, dst.dtype, dst.shape)
		case dst.IsContiguous() && src.IsContiguous() && dst.dtype == src.dtype && dst.Len() == src.Len():
			return t.copyBytes(dst, src)
		case t.holds(dst):
			return t.Copy(dst, t.fetch(src))
		case dst.IsContiguous():
			return t.Copy(dst, t.Copy(t.Empty(dst.dtype, dst.shape...), src))
		}
		return t.failf("the destination %s is not on the scope's device, so it must be contiguous", dst)
	}, dst, src)
}

func (t *Scope) holds(x *Tensor) bool { return x.Device() == t.stream.Device() }

func (o Ops) convert(x *Tensor, to dtype.DType, shape []int) *Tensor {
	var k *kernel.Kernel
	var source accel.Arg
	if x.isScalar() {
		k = kernels.Conversion(to, to)
		source = o.scope.twinArg(x, to)
	} else {
		k = kernels.Conversion(to, x.dtype)
		source = x.argAs(k.Params()[1].DType)
	}
	return o.produce(to, shape, anyLayout, func(out *Tensor) error {
		return o.scope.stream.Launch(k, shape, out.argAs(k.Params()[0].DType), source)
	})
}

// copyBytes copies all from src's first element to its last.
func (t *Scope) copyBytes(dst, src *Tensor) *Tensor {
	to, err := dst.bytes()
	t.check(err)
	from, err := src.bytes()
	if t.check(err) {
		t.check(t.stream.Copy(to, from))
	}
	return dst
}

// fetch returns a tensor on the scope's device with the same elements and strides as x.
func (t *Scope) fetch(x *Tensor) *Tensor {
	flat := t.Empty(x.dtype, layout.Extent(x.shape, x.strides))
	if t.err != nil {
		return flat
	}
	local := newTensor(t.copyBytes(flat, x).buffer, x.dtype, 0, x.shape)
	copy(local.strides, x.strides)
	return local
}

// Cast returns a copy of x, which may be anywhere, in another type. Floats round to nearest
// even. They become integers toward zero, saturating, with NaN as 0. Integers wrap. Every
// number but zero is true.
func (o Ops) Cast(x *Tensor, to dtype.DType) *Tensor {
	return o.run("Cast", func(t *Scope) *Tensor {
		return o.produce(to, x.shape, anyLayout, func(out *Tensor) error { return t.Copy(out, x).Err() })
	}, x)
}

// Clone returns a copy of x, which may be anywhere.
func (o Ops) Clone(x *Tensor) *Tensor {
	return o.run("Clone", func(*Scope) *Tensor { return o.Cast(x, x.dtype) }, x)
}

// Contiguous returns x itself if it is contiguous, and otherwise a copy.
func (t *Scope) Contiguous(x *Tensor) *Tensor {
	return t.run("Contiguous", func(*Scope) *Tensor {
		if x.IsContiguous() {
			return x
		}
		return t.Clone(x)
	}, x)
}

// as returns x in a type, without a copy if it has that type.
func (t *Scope) as(x *Tensor, element dtype.DType) *Tensor {
	if x.dtype == element && !x.isScalar() {
		return x
	}
	return t.Cast(x, element)
}
