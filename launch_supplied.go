package accel

import (
	"cmp"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/compiler/ir"
	"github.com/accel/accel/internal/core/graph"
	"github.com/accel/accel/kernel"
)

// This file has the arguments whose values a launch supplies: its own shape, and random keys.

// shapeParams returns how many parameters describe the shape, for a [kernel.Kernel.Rank].
func shapeParams(rank int) int { return max(2*rank-1, 0) }

// bindShape sets those: each dimension, and then the reciprocal of each but the first.
func bindShape(to []driver.Arg, shape []int, count int) {
	for d, size := range shape {
		to[d] = driver.Arg{DType: dtype.I64, Bits: uint64(size)}
		if d > 0 {
			to[len(shape)+d-1] = driver.Arg{DType: dtype.I64, Bits: ir.Reciprocal(size, count)}
		}
	}
}

// draw is an argument that takes a key from a generator.
type draw struct {
	call, arg int
	generator *Generator
}

func (lb *launchBuilder) addDraw(arg *Arg, index int) error {
	if param := lb.kernel.Params()[index]; param.Role != kernel.Uniform || param.DType != dtype.I64 {
		return invalid("it is from accel.Random, which is for a kernel.Random")
	}
	lb.draws = append(lb.draws, draw{len(lb.calls), index, cmp.Or(arg.generator, lb.device.generator)})
	return nil
}

// drawKeys comes once the launch has been found sound, so that a mistake moves no generator. In a capture it has each
// replay draw them.
func (s *Stream) drawKeys(lb *launchBuilder) error {
	for _, d := range lb.draws {
		if s.capturing == nil {
			lb.calls[d.call].Args[d.arg].Bits = uint64(d.generator.Random().Key)
			continue
		}
		standIn := make([]Arg, 1)
		err := s.Vary(standIn, func(key []Arg) error {
			key[0] = Value(d.generator.Random().Key)
			return nil
		})
		if err != nil {
			return err
		}
		index, _ := lb.capture.varyingIndex(&standIn[0]) // it is this capture's
		lb.varying = append(lb.varying, graph.Varying{Call: d.call, Arg: d.arg, Index: index})
	}
	return nil
}
