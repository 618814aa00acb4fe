package tensor

import (
	"slices"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/core/layout"
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/kernel"
)

// elementwise is an operation whose operands and result have one type. It has its kernel's name.
func (o Ops) elementwise(family kernel.Family, autocast policy, operands ...*Tensor) *Tensor {
	return o.run(family[0].Name(), func(t *Scope) *Tensor {
		element := t.elementType(autocast, operands...)
		return o.mapFamily(family, element, element, operands...)
	}, operands...)
}

// instance picks a kernel for operands of a type, or fails.
func (t *Scope) instance(family kernel.Family, element dtype.DType) *kernel.Kernel {
	k := family.For(element)
	if k == nil && element.IsHalf() {
		k = family.For(dtype.F32)
	}
	if k == nil {
		t.refuseType(element)
	}
	return k
}

// mapFamily is mapElements with the instance that serves operands of a type.
func (o Ops) mapFamily(family kernel.Family, element, result dtype.DType, operands ...*Tensor) *Tensor {
	if twin := kernels.Twin(element); twin != element && kernels.IgnoresSign(family) {
		return o.launchElements(family.For(twin), element, result, operands)
	}
	return o.launchElements(o.scope.instance(family, element), 0, result, operands)
}

// mapElements launches an elementwise kernel of one result over up to three operands.
func (o Ops) mapElements(k *kernel.Kernel, result dtype.DType, operands ...*Tensor) *Tensor {
	return o.launchElements(k, 0, result, operands)
}

// launchElements takes the type whose twin's instance k is, or 0 if it is the operands' own.
func (o Ops) launchElements(k *kernel.Kernel, twinned, result dtype.DType, operands []*Tensor) *Tensor {
	t := o.scope
	if t.err != nil {
		return nil
	}
	var room [MaxRank]int
	shape := operands[0].shape
	for _, x := range operands[1:] {
		if len(x.shape) > 0 && !slices.Equal(x.shape, shape) {
			joined, ok := broadcastShapes(&room, shape, x.shape)
			if !ok {
				return t.failf("the shapes %s and %s do not broadcast", layout.Format(shape), layout.Format(x.shape))
			}
			shape = joined
		}
	}
	return o.produce(result, shape, anyLayout, func(out *Tensor) error {
		var args [4]accel.Arg
		out.setElementArg(&args[0], shape)
		for i, x := range operands {
			x.setElementArg(&args[1+i], shape)
		}
		if twinned != 0 {
			args[0] = t.twinArg(out, twinned)
			for i, x := range operands {
				args[1+i] = t.twinArg(x, twinned)
			}
			if t.err != nil {
				return t.err
			}
		}
		return t.stream.Launch(k, shape, args[:1+len(operands)]...)
	})
}

// setElementArg is [Tensor.Arg] for an element parameter of a launch of that shape, in the form that is the
// quickest to check.
func (x *Tensor) setElementArg(arg *accel.Arg, shape []int) {
	if x.whole && slices.Equal(x.shape, shape) {
		*arg = accel.Array(x.buffer, x.dtype)
	} else {
		*arg = x.Arg()
	}
}
