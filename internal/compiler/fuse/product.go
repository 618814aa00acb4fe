package fuse

import (
	"fmt"
	"slices"
	"unsafe"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/kernel"
)

// Product is a matrix product whose every element then passes through a chain, as its first parameter. Its
// kernel takes the product's arguments, and then the chain's others.
type Product struct {
	MatMul  *kernel.Kernel
	Finish  *Chain
	Reaches []Reach // of those others
}

// Reach is how an operand lies against a product.
type Reach int

// The reaches.
const (
	Value  Reach = iota + 1 // a number
	Single                  // an array of one element
	Row                     // an array with an element for each column
	Whole                   // an array as large as the product
)

// IsProduct reports whether k is the built-in matrix product.
func IsProduct(k *kernel.Kernel) bool { return slices.Contains(kernels.MatMulKernel, k) }

// Kernel returns the product as a kernel, which is the same one for equal products. The product must not change afterwards.
func (p *Product) Kernel() *kernel.Kernel {
	return share(fmt.Sprint(p.MatMul.ID(), p.Reaches, p.Finish.key()), func() *kernel.Kernel {
		params := slices.Clone(p.MatMul.Params())
		for i, reach := range p.Reaches {
			role := kernel.Slice
			if reach == Value {
				role = kernel.Uniform
			}
			params = append(params, kernel.Param{DType: p.Finish.Params[1+i].DType, Role: role, Read: reach != Value})
		}
		finish, names := p.Finisher(portable), append([]string{p.MatMul.Name()}, p.Finish.names...)
		loop := func(f *kernel.Frame) {
			p.MatMul.Run(f)
			args := kernels.MatMulArgsOf(f.Args, valueBits)
			for group := f.Begin; group < f.End; group++ {
				top, left, rows, cols := kernels.MatMulBlock(group, args.M, args.N)
				finish(f.Args, top, left, rows, cols)
			}
		}
		return compose(names, p.MatMul.GroupSize(), params, loop, p)
	})
}

func valueBits(v *kernel.Value) uint64 { return v.Bits }

// Finisher passes a block of a product through its chain, in place. Rows are counted on through the batches.
type Finisher func(args []kernel.Value, top, left, rows, cols int)

// Finisher returns one that uses a loop for each stage.
func (p *Product) Finisher(loopOf func(*kernel.Kernel) func(*kernel.Frame)) Finisher {
	r := newRunner(p.Finish, loopOf)
	reaches := append([]Reach{Whole}, p.Reaches...)
	return func(args []kernel.Value, top, left, rows, cols int) {
		t := r.take()
		defer r.spare.Put(t)
		product, others := kernels.MatMulArgsOf(args, valueBits), args[len(p.MatMul.Params()):]
		columns := product.N
		width := min(cols, tileLen)
		height := min(rows, tileLen/width)
		for i, reach := range p.Reaches {
			if reach == Value || reach == Single {
				t.repeat(1+i, others[i], width*height)
			}
		}
		for row := top; row < top+rows; row += height {
			for col := left; col < left+cols; col += width {
				for i, reach := range reaches {
					v, array := &t.vars[i], product.C.Data
					if i > 0 {
						array = others[i-1].Data
					}
					switch reach {
					case Whole:
						v.Data, v.step = unsafe.Add(array, (row*columns+col)*v.size), columns
					case Row:
						v.Data, v.step = unsafe.Add(array, col*v.size), 0
					}
				}
				r.run(t, min(height, top+rows-row), min(width, left+cols-col))
			}
		}
	}
}

// Epilogue is a chain that a matrix loop can apply as it stores a result: it adds a bias, takes the ReLU, and passes
// the result through ReLUBackward, in that order. Bias and Gate are arguments of the product's kernel, or 0 for none.
type Epilogue struct {
	Bias, Gate int
	ReLU       bool
}

// Epilogue returns nil for a chain that is not one.
func (p *Product) Epilogue() *Epilogue {
	e, stages, result := &Epilogue{}, p.Finish.Stages, 0
	// take consumes a stage that goes on from the result so far, and returns the argument that is its other operand.
	take := func(family kernel.Family, other Reach) (arg int, ok bool) {
		if len(stages) == 0 || stages[0].Kernel != family.For(dtype.F32) {
			return 0, false
		}
		args := stages[0].Args
		operand := args[len(args)-1]
		if args[1] != result || other != 0 && (operand < 1 || operand > len(p.Reaches) || p.Reaches[operand-1] != other) {
			return 0, false
		}
		stages, result = stages[1:], args[0]
		return len(p.MatMul.Params()) + operand - 1, true
	}
	e.Bias, _ = take(kernels.AddKernel, Row)
	_, e.ReLU = take(kernels.ReLUKernel, 0)
	e.Gate, _ = take(kernels.ReLUBackwardKernel, Whole)
	if len(stages) > 0 || result != 0 {
		return nil
	}
	return e
}
