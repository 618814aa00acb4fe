package launching

import (
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"sync"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/base/setting"
	"github.com/accel/accel/internal/compiler/fit"
	"github.com/accel/accel/internal/compiler/grid"
	"github.com/accel/accel/internal/compiler/lower"
	"github.com/accel/accel/internal/compiler/ssa"
	"github.com/accel/accel/kernel"
)

// Generator prints generated kernels for one device.
type Generator struct {
	Printer grid.Printer
	Items   int // in each group of an elementwise kernel

	// ForCPU leaves indices 64 bits wide, and an element to each item. A CPU's compiler makes its vectors out of neighbouring
	// items, and must see that their indices cannot wrap.
	ForCPU bool
}

// Source is a kernel that has been printed for some of its launches. It is called as [driver.Source] says, with [Entry] added.
type Source struct {
	driver.Source
	Held int // the bytes of the arrays that an item of a group keeps from phase to phase
}

// Source returns the code that a call is given, unless its kernel has met very many others.
func (g Generator) Source(k *kernel.Kernel, call *driver.Call) (Source, error) {
	chosen, err := NewFitted(k, g, func(source Source) (Source, error) { return source, nil }).For(call)
	if err != nil {
		return Source{}, err
	}
	return chosen.Compiled, nil
}

// Fitted is a [driver.Program] that is compiled, into a V, for each layout and each [fit.Fit] that it meets. Any goroutine
// may use it.
type Fitted[V any] struct {
	kernel    *kernel.Kernel
	generator Generator
	compile   func(Source) (V, error)
	mostPack  func() int

	compiling sync.Mutex
	mu        sync.RWMutex
	layouts   map[lower.Layout]*fittedLayout[V]
}

// Choice is the code for a call.
type Choice[V any] struct {
	Compiled V
	Entry
}

// fittedLayout is what has been made for one layout.
type fittedLayout[V any] struct {
	kernel   *fit.Kernel
	inputs   []ssa.Source
	variants map[fit.Fit]Choice[V] // guarded by compiling
	choices  map[string]*Choice[V] // by what a proof reads of a call; guarded by mu
}

// The bounds on what is kept for a layout.
const (
	mostVariants = 8    // beyond which a new one keeps all its checks
	mostChoices  = 1024 // beyond which they are proved anew
)

// NewFitted compiles nothing yet.
func NewFitted[V any](k *kernel.Kernel, g Generator, compile func(Source) (V, error)) *Fitted[V] {
	if k.GroupSize() > 0 {
		g.Items = k.GroupSize()
	}
	return &Fitted[V]{
		kernel: k, generator: g, compile: compile, layouts: map[lower.Layout]*fittedLayout[V]{},
		mostPack: sync.OnceValue(func() int { return mostPack(k, g) }),
	}
}

// Kernel implements [driver.Program].
func (p *Fitted[V]) Kernel() *kernel.Kernel { return p.kernel }

// Prepare implements [driver.Preparer].
func (p *Fitted[V]) Prepare(calls []driver.Call) error {
	for i := range calls {
		if _, err := p.For(&calls[i]); err != nil {
			return err
		}
	}
	return nil
}

// For returns the code for a call. It blocks to compile that unless such a call has been prepared.
func (p *Fitted[V]) For(call *driver.Call) (*Choice[V], error) {
	layout := layoutOf(p.kernel, call, p.mostPack())
	var room [256]byte
	var chosen *Choice[V]
	p.mu.RLock()
	if known := p.layouts[layout]; known != nil {
		chosen = known.choices[string(appendKey(room[:0], known.inputs, call, &layout))]
	}
	p.mu.RUnlock()
	if chosen != nil {
		return chosen, nil
	}
	return p.choose(layout, call)
}

// appendKey appends a word for each input, and then whether the arrays are small.
func appendKey(key []byte, inputs []ssa.Source, call *driver.Call, layout *lower.Layout) []byte {
	for _, source := range inputs {
		key = binary.LittleEndian.AppendUint64(key, inputOf(source, call, layout))
	}
	for i := range call.Args {
		if arg := &call.Args[i]; arg.Size > math.MaxInt32 && arg.DType.Count(arg.Size) > math.MaxInt32 {
			return append(key, 0)
		}
	}
	return append(key, 1)
}

func inputOf(source ssa.Source, call *driver.Call, layout *lower.Layout) uint64 {
	switch source.Kind {
	case ssa.Begin:
		return 0
	case ssa.End:
		return uint64(ceilDiv(countOf(call), max(int(layout.Pack), 1)))
	case ssa.Count:
		return uint64(countOf(call))
	case ssa.Dim:
		return uint64(call.Shape[source.Dim])
	}
	arg := &call.Args[source.Arg]
	switch source.Kind {
	case ssa.ArgLen:
		return uint64(arg.DType.Count(arg.Size))
	case ssa.ArgStride:
		return uint64(arg.Strides[source.Dim])
	case ssa.ArgAddress:
		return addressOf(arg) % ssa.PackBytes
	}
	return arg.Bits
}

func (p *Fitted[V]) choose(layout lower.Layout, call *driver.Call) (*Choice[V], error) {
	known, err := p.lowered(&layout)
	if err != nil {
		return nil, err
	}
	key := appendKey(nil, known.inputs, call, &layout)
	launch := fit.Launch{Small: key[len(key)-1] != 0}
	for _, source := range known.inputs {
		launch.Values = append(launch.Values, inputOf(source, call, &layout))
	}
	proved, reciprocals := known.kernel.Prove(launch)
	chosen, err := p.variant(known, proved)
	if err != nil {
		return nil, err
	}
	chosen.Pack, chosen.Words = int(layout.Pack), reciprocals

	p.mu.Lock()
	defer p.mu.Unlock()
	if len(known.choices) >= mostChoices {
		clear(known.choices)
	}
	known.choices[string(key)] = &chosen
	return &chosen, nil
}

func (p *Fitted[V]) lowered(layout *lower.Layout) (*fittedLayout[V], error) {
	p.compiling.Lock()
	defer p.compiling.Unlock()
	if known := p.layouts[*layout]; known != nil {
		return known, nil
	}
	k, err := fit.New(p.kernel, layout, p.generator.Printer.Lowering(), p.generator.ForCPU)
	if err != nil {
		return nil, err
	}
	known := &fittedLayout[V]{kernel: k, inputs: k.Inputs(), variants: map[fit.Fit]Choice[V]{}, choices: map[string]*Choice[V]{}}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.layouts[*layout] = known
	return known, nil
}

func (p *Fitted[V]) variant(known *fittedLayout[V], proved fit.Fit) (chosen Choice[V], err error) {
	p.compiling.Lock()
	defer p.compiling.Unlock()
	chosen, ok := known.variants[proved]
	if !ok && len(known.variants) >= mostVariants {
		proved.Passed = ""
		chosen, ok = known.variants[proved]
	}
	if ok {
		return chosen, nil
	}
	program, err := known.kernel.Apply(proved, p.generator.Items)
	if err != nil {
		return chosen, err
	}
	printed, err := p.generator.Printer.Print(program)
	if err != nil {
		return chosen, err
	}
	source := driver.Source{Text: printed.Text, Entry: grid.Entry, Items: program.Items, Fallible: printed.Fallible}
	chosen.Entry = EntryOf(source)
	if prints, _ := setting.Bool(setting.PrintKernels); prints { // the cpu backend has refused a value that it cannot read
		fmt.Fprintln(os.Stderr, source.Text)
	}
	if chosen.Compiled, err = p.compile(Source{source, program.HeldBytes()}); err == nil {
		known.variants[proved] = chosen
	}
	return chosen, err
}
