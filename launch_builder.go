package accel

import (
	"fmt"
	"slices"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/core/graph"
	"github.com/accel/accel/internal/core/hazard"
	"github.com/accel/accel/internal/core/layout"
	"github.com/accel/accel/kernel"
)

// launchBuilder checks the calls of a launch and puts them in the driver's form. Each
// pooled queue keeps one, so that its slices are made only once.
type launchBuilder struct {
	device  *Device
	capture *capture // or nil
	kernel  *kernel.Kernel
	added   int // calls, counting the empty ones that are left out

	calls    []driver.Call
	args     []driver.Arg
	ints     []int
	accesses []hazard.Access
	sources  []accessSource // one for each access
	varying  []graph.Varying
	draws    []draw

	strided [][]int // of the call being added
}

// accessSource is the argument behind an access.
type accessSource struct {
	call, param int
	plain       bool
}

func (lb *launchBuilder) reset(s *Stream, k *kernel.Kernel) {
	lb.device = s.state.device
	lb.capture = s.capture()
	lb.kernel = k
	lb.added = 0
	lb.varying = lb.varying[:0]
	lb.draws = lb.draws[:0]
	lb.calls = lb.calls[:0]
	lb.args = lb.args[:0]
	lb.ints = lb.ints[:0]
	lb.accesses = lb.accesses[:0]
	lb.sources = lb.sources[:0]
}

func (lb *launchBuilder) newInts(n int) []int {
	lb.ints = slices.Grow(lb.ints, n)[:len(lb.ints)+n]
	return lb.ints[len(lb.ints)-n:]
}

func (lb *launchBuilder) add(shape []int, args []Arg) error {
	params := lb.kernel.Params()
	count, err := layout.Count(shape)
	rank := lb.kernel.Rank()
	switch given := len(params) - shapeParams(rank); {
	case err != nil:
		return invalid("%v", err)
	case len(args) != given:
		return invalid("the kernel takes %d arguments, not %d", given, len(args))
	case rank > 0 && len(shape) != rank:
		return invalid("the kernel's index has %d dimensions, and the shape %s has %d", rank, layout.Format(shape), len(shape))
	case lb.kernel.GroupSize() > 0 && len(shape) != 1:
		return invalid("a group kernel's shape is its number of groups, not %s", layout.Format(shape))
	}

	firstAccess, firstVarying, firstDraw := len(lb.accesses), len(lb.varying), len(lb.draws)
	lb.args = slices.Grow(lb.args, len(params))[:len(lb.args)+len(params)]
	lb.strided = lb.strided[:0]
	bound := lb.args[len(lb.args)-len(params):]
	if rank > 0 {
		bindShape(bound[len(args):], shape, count)
	}
	for i := range args {
		if lb.bindPlain(&bound[i], &args[i], &params[i], i, count) {
			continue
		}
		if err := lb.bind(&bound[i], &args[i], i, shape, count); err != nil {
			return fmt.Errorf("argument %s: %w", params[i].Name, err)
		}
	}
	lb.added++
	if count == 0 {
		lb.accesses = lb.accesses[:firstAccess]
		lb.sources = lb.sources[:firstAccess]
		lb.varying = lb.varying[:firstVarying]
		lb.draws = lb.draws[:firstDraw]
		return nil
	}
	if err := lb.checkOverlaps(firstAccess, bound); err != nil {
		return err
	}
	lb.calls = append(lb.calls, driver.Call{})
	call := &lb.calls[len(lb.calls)-1] // filled in place, which is quicker than copying a literal
	call.Shape, call.Args = lb.simplify(shape, count, bound), bound
	return nil
}

// bindPlain is bind for the usual argument: a sound buffer, whole, with an element for each of the launch's.
// It reports false for any other.
func (lb *launchBuilder) bindPlain(to *driver.Arg, arg *Arg, param *kernel.Param, index, count int) bool {
	b := arg.buffer
	if arg.kind != wholeArg || param.Role != kernel.Element || arg.dtype != param.DType || b == nil || b.offset != 0 || count == 0 {
		return false
	}
	s := b.storage
	if s == nil || s.heap != &lb.device.memory || b.size != count*arg.dtype.Size() || s.state.Closed() || s.capture.Load() != nil {
		return false
	}
	to.Memory, to.Offset, to.Size = s.memory, s.offset, b.size
	to.DType, to.Strides, to.Bits = arg.dtype, nil, 0
	if last := len(lb.accesses) - 1; last >= 0 && lb.accesses[last].Memory == &s.state && lb.isInPlace(last, param, count) {
		lb.accesses[last].Mode |= hazard.Read
	} else {
		lb.touch(&s.state, 0, b.size, 0, param, index, true)
	}
	return true
}

// isInPlace reports whether a plain argument only reads the very elements of another that the same call has.
func (lb *launchBuilder) isInPlace(access int, param *kernel.Param, count int) bool {
	return param.Read && !param.Write && lb.sources[access].plain && lb.sources[access].call == lb.added &&
		lb.accesses[access].End == count*param.DType.Size()
}

// touch notes an access. It sets each field where it lies, which is quicker than copying a small struct that has
// just been built.
func (lb *launchBuilder) touch(m *hazard.Memory, begin, end int, gaps uint32, param *kernel.Param, index int, plain bool) {
	lb.accesses = append(lb.accesses, hazard.Access{})
	lb.sources = append(lb.sources, accessSource{lb.added, index, plain})
	a := &lb.accesses[len(lb.accesses)-1]
	a.Memory, a.Begin, a.End, a.Gaps = m, begin, end, gaps
	a.Mode = accessMode(param.Read, param.Write)
}

func (lb *launchBuilder) bind(to *driver.Arg, arg *Arg, index int, shape []int, count int) (err error) {
	param := &lb.kernel.Params()[index]
	*to = driver.Arg{DType: param.DType}
	if arg.isValue() {
		if param.Role == kernel.Slice || param.Write {
			return invalid("it must be an array, not a value")
		}
		if arg.kind == randomArg {
			return lb.addDraw(arg, index)
		}
		if arg.kind == varyingArg {
			value, err := lb.capture.varyingIndex(arg)
			lb.varying = append(lb.varying, graph.Varying{Call: len(lb.calls), Arg: index, Index: value})
			return err
		}
		to.Bits, err = arg.valueBits(param.DType)
		return err
	}

	b := arg.buffer
	switch err := b.checkIn(lb.capture); {
	case param.Role == kernel.Uniform:
		return invalid("it must be a value, not an array")
	case err != nil:
		return err
	case b.storage.heap != &lb.device.memory:
		return invalid("it is in %s, not %s; copy it first", b.place(), lb.device)
	case arg.dtype != param.DType && (param.Role != kernel.Element || param.DType != dtype.F32 || !arg.dtype.IsHalf()):
		return invalid("it is %s, not %s", arg.dtype, param.DType)
	}
	offset, size, contiguous, err := arg.bounds()
	if err != nil {
		return err
	}
	var gaps uint32
	switch {
	case param.Role == kernel.Slice:
		if param.Write && !contiguous {
			return invalid("it is written, so it must be contiguous")
		}
	case arg.kind == wholeArg:
		if size != count*arg.dtype.Size() {
			return invalid("it has %d elements, and the launch %d", arg.dtype.Count(size), count)
		}
	case !contiguous || !slices.Equal(arg.shape, shape):
		if to.Strides, err = lb.broadcast(arg, shape, param.Write); err != nil {
			return err
		}
		if param.Write && size != count*arg.dtype.Size() {
			gaps = hashLayout(arg)
		}
	}
	to.DType = arg.dtype
	if size > 0 {
		to.Span = b.span(offset, size)
		lb.touch(&b.storage.state, b.offset+offset, b.offset+offset+size, gaps, param, index, false)
	}
	return nil
}

// hashLayout returns a number other than 0 for which bytes of its span an array has.
func hashLayout(arg *Arg) uint32 {
	const prime = 0x9E3779B97F4A7C15
	hash := uint64(arg.dtype.Size())
	for d, n := range arg.shape {
		if n > 1 {
			hash = (hash*prime+uint64(n))*prime + uint64(arg.strides[d])
		}
	}
	return uint32(hash*prime>>32) | 1
}

// broadcast returns an array's strides over the launch's shape, or nil if it is
// contiguous there.
func (lb *launchBuilder) broadcast(arg *Arg, shape []int, written bool) ([]int, error) {
	strides := lb.newInts(len(shape))
	switch {
	case !layout.Broadcast(strides, shape, arg.shape, arg.strides):
		return nil, invalid("shape %s does not broadcast to %s", layout.Format(arg.shape), layout.Format(shape))
	case layout.IsContiguous(shape, strides):
		return nil, nil
	case written && layout.MayAlias(shape, strides):
		return nil, invalid("it is written, but strides %s over shape %s reach an element twice", layout.Format(strides), layout.Format(shape))
	}
	lb.strided = append(lb.strided, strides)
	return strides, nil
}

// simplify returns the fewest dimensions that describe the call.
func (lb *launchBuilder) simplify(shape []int, count int, args []driver.Arg) []int {
	if len(lb.strided) == 0 {
		lb.ints = append(lb.ints, count)
		return lb.ints[len(lb.ints)-1:]
	}
	merged := lb.newInts(len(shape))
	copy(merged, shape)
	rank := layout.Merge(merged, lb.strided)
	for i := range args {
		if args[i].Strides != nil {
			args[i].Strides = args[i].Strides[:rank]
		}
	}
	return merged[:rank]
}
