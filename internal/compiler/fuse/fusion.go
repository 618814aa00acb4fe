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

// Kernel returns the chain as a kernel, which is the same one for equal chains.
func (c *Chain) Kernel() *kernel.Kernel {
	return define(c.key(), recipe{chain: c}, func() *kernel.Kernel {
		return kernel.DefineV1(describe(c.names, 0, c.Params, c.function(false)), c.Loop(portable))
	})
}

func portable(k *kernel.Kernel) func(*kernel.Frame) { return k.Run }

// describe writes what kernel.DefineV1 reads.
func describe(names []string, groupSize int, params []kernel.Param, fn *ir.Func) string {
	text := fmt.Sprint(strings.Join(names, "+"), " ", groupSize)
	for i, p := range params {
		role := []string{kernel.Uniform: "uniform", kernel.Element: "element", kernel.Slice: "slice"}[p.Role]
		text += fmt.Sprintf(";v%d %s %s -", i, p.DType, role)
		if p.Read {
			text += "r"
		}
		if p.Write {
			text += "w"
		}
	}
	return text + "\n" + ir.Encode(&ir.Kernel{Func: fn})
}

type recipe struct {
	chain   *Chain
	product *Product
}

// defined keeps each fused kernel for good, as a device keeps its program. They do not depend on shapes,
// so a program has few.
var defined = struct {
	sync.Mutex
	byKey   map[string]*kernel.Kernel
	recipes map[*kernel.Kernel]recipe
}{byKey: map[string]*kernel.Kernel{}, recipes: map[*kernel.Kernel]recipe{}}

func define(key string, r recipe, build func() *kernel.Kernel) *kernel.Kernel {
	defined.Lock()
	defer defined.Unlock()
	if defined.byKey[key] == nil {
		k := build()
		defined.byKey[key], defined.recipes[k] = k, r
	}
	return defined.byKey[key]
}

// Parts returns what a kernel was made of. At most one result is not nil.
func Parts(k *kernel.Kernel) (*Chain, *Product) {
	defined.Lock()
	defer defined.Unlock()
	return defined.recipes[k].chain, defined.recipes[k].product
}

// signature is how a kernel's function takes its arguments.
type signature struct {
	takesIndex bool
	pointers   []bool // by parameter of the kernel
}

var signatures sync.Map // from *kernel.Kernel

// signatureOf returns nil for a kernel that has no IR.
func signatureOf(k *kernel.Kernel) *signature {
	if s, ok := signatures.Load(k); ok {
		return s.(*signature)
	}
	fn, err := ir.Decode(k.Body())
	if err != nil {
		return nil
	}
	builtins := len(fn.Params) + len(fn.Results) - len(k.Params())
	s := &signature{takesIndex: builtins > 0, pointers: make([]bool, len(fn.Results))}
	for _, v := range fn.Params[builtins:] {
		s.pointers = append(s.pointers, v.Form == ir.Pointer)
	}
	signatures.Store(k, s)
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
