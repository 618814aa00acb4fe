// Package fuse makes one kernel of several. The kernel has IR, for a device that compiles, and a loop that
// takes a tile at a time through the loops of its parts.
package fuse

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/compiler/ir"
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/kernel"
)

// Chain is elementwise kernels that run in turn on each element. Its variables are numbered: the parameters,
// and then the locals.
type Chain struct {
	Params []kernel.Param
	Locals []dtype.DType
	Stages []Stage

	names []string
}

// Stage is a kernel, with the variable for each of its parameters.
type Stage struct {
	Kernel *kernel.Kernel
	Args   []int
}

// NewLocal returns the number of a new variable. All the parameters must have been added.
func (c *Chain) NewLocal(element dtype.DType) int {
	c.Locals = append(c.Locals, element)
	return len(c.Params) + len(c.Locals) - 1
}

func (c *Chain) typeOf(variable int) dtype.DType {
	if variable < len(c.Params) {
		return c.Params[variable].DType
	}
	return c.Locals[variable-len(c.Params)]
}

// Add appends a stage. A variable that is narrower than its parameter is converted on the way in and out,
// just as it would be on its way through memory.
func (c *Chain) Add(k *kernel.Kernel, args []int) {
	var narrowings []Stage
	for i, p := range k.Params() {
		variable, stored := args[i], c.typeOf(args[i])
		if stored == p.DType {
			continue
		}
		args[i] = c.NewLocal(p.DType)
		if p.Read {
			c.Stages = append(c.Stages, Stage{kernels.ConvertKernel.For(p.DType, stored), []int{args[i], variable}})
		}
		if p.Write {
			narrowings = append(narrowings, Stage{kernels.ConvertKernel.For(stored, p.DType), []int{variable, args[i]}})
		}
	}
	c.Stages, c.names = append(append(c.Stages, Stage{k, args}), narrowings...), append(c.names, k.Name())
}

func (c *Chain) key() string {
	key := fmt.Sprintf("%v %v %q", c.Params, c.Locals, c.names)
	for _, s := range c.Stages {
		key += fmt.Sprint(s.Kernel.ID(), s.Args)
	}
	return key
}

// Kernel returns the chain as a kernel, which is the same one for equal chains. The chain must not change afterwards.
func (c *Chain) Kernel() *kernel.Kernel {
	return share(c.key(), func() *kernel.Kernel { return compose(c.names, 0, c.Params, c.Loop(portable), c) })
}

func portable(k *kernel.Kernel) func(*kernel.Frame) { return k.Run }

// compose returns a kernel that is named for its parts, and whose parameters are named by number.
func compose(names []string, groupSize int, params []kernel.Param, loop func(*kernel.Frame), recipe ir.Recipe) *kernel.Kernel {
	params = slices.Clone(params)
	for i := range params {
		params[i].Name = fmt.Sprint("v", i)
	}
	return ir.Compose(strings.Join(names, "+"), groupSize, params, loop, recipe)
}

// Parts returns what a kernel was made of. At most one result is not nil.
func Parts(k *kernel.Kernel) (*Chain, *Product) {
	chain, _ := ir.RecipeOf(k).(*Chain)
	product, _ := ir.RecipeOf(k).(*Product)
	return chain, product
}

// signature is how a kernel's function takes its arguments.
type signature struct {
	takesIndex bool
	pointers   []bool // by parameter of the kernel
}

var signatures sync.Map // by a kernel's ID

// signatureOf returns nil for a kernel that has no IR.
func signatureOf(k *kernel.Kernel) *signature {
	if s, ok := signatures.Load(k.ID()); ok {
		return s.(*signature)
	}
	fn, err := ir.Of(k)
	if err != nil {
		return nil
	}
	builtins := len(fn.Params) + len(fn.Results) - len(k.Params())
	s := &signature{takesIndex: builtins > 0, pointers: make([]bool, len(fn.Results))}
	for _, v := range fn.Params[builtins:] {
		s.pointers = append(s.pointers, v.Form == ir.Pointer)
	}
	signatures.Store(k.ID(), s)
	return s
}

// CanChain reports whether k is a generated elementwise kernel that writes only its own element.
func CanChain(k *kernel.Kernel) bool {
	return k.GroupSize() == 0 && signatureOf(k) != nil &&
		!slices.ContainsFunc(k.Params(), func(p kernel.Param) bool { return p.Role == kernel.Slice && p.Write })
}

// TakesPointer reports whether a kernel that can be chained takes a parameter by pointer.
func TakesPointer(k *kernel.Kernel, param int) bool { return signatureOf(k).pointers[param] }

// CanFinish reports whether a kernel that can be chained can also be part of a [Product].
func CanFinish(k *kernel.Kernel) bool {
	s := signatureOf(k)
	return !s.takesIndex && !slices.Contains(s.pointers, true) &&
		!slices.ContainsFunc(k.Params(), func(p kernel.Param) bool { return p.Role == kernel.Slice })
}
