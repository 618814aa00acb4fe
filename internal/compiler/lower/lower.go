// Package lower turns a kernel's stored IR into SSA. It inlines helpers and the maths library, replaces break,
// continue and return with conditions, makes each check explicit, and spells out Go's rules for shifts, division and
// conversions in simple operations.
package lower

import (
	"errors"
	"fmt"
	"slices"

	"github.com/accel/accel/internal/base/fault"
	"github.com/accel/accel/internal/compiler/ir"
	"github.com/accel/accel/internal/compiler/ssa"
	"github.com/accel/accel/kernel"
)

// maxValues bounds a kernel once its helpers have been inlined, which can multiply its size at each level.
const maxValues = 1 << 17

// ErrTooLarge is the error for a kernel that exceeds that.
var ErrTooLarge = errors.New("with its helpers inlined it is too large")

var errDamaged = errors.New("its generated file is damaged; run accel gen again")

// Target is what a kernel is lowered for.
type Target struct {
	CallsMaths bool // it has a compiler of its own, so the maths functions stay callees
	Grid       bool // the items of a group run at once
	Subgroup   int  // and so many neighbours, a power of two up to 32, exchange values in an [ssa.Shuffle]; or 0
	BFloats    bool // it has [ssa.ToBFloat]
	Fitted     bool // package fit comes next, and turns divisions into multiplications
}

// MachineCode is the target of package vector.
var MachineCode = Target{}

// Kernel is [Target.Lower] for machine code.
func Kernel(k *kernel.Kernel, layout *Layout) (*ssa.Func, error) { return MachineCode.Lower(k, layout) }

// Lower lowers k for a layout. The function's last operation is a For over the elements or groups from Begin to End.
func (t Target) Lower(k *kernel.Kernel, layout *Layout) (*ssa.Func, error) {
	return (&lowerer{kernel: k, layout: layout, target: t}).run()
}

func (l *lowerer) run() (lowered *ssa.Func, err error) {
	k := l.kernel
	fn, err := ir.Of(k)
	if err != nil {
		return nil, err
	}
	defer func() { // the decoder does not check types, so a damaged file can get this far
		switch r := recover().(type) {
		case nil:
		case error:
			err = fmt.Errorf("%s cannot be lowered: %w", k, r)
		default:
			panic(r)
		}
	}()
	l.Builder = ssa.NewBuilder(k.String(), 0)
	l.sites = fn.Sites()
	l.entry(fn)
	lowered = l.Finish()
	return lowered, lowered.Verify()
}

// lowerer holds the state at one point of the kernel.
type lowerer struct {
	*ssa.Builder
	kernel  *kernel.Kernel
	layout  *Layout
	target  Target
	sites   []string
	tables  []*ssa.Array
	globals [kernel.MaxArgs]*ssa.Array

	slots []*ssa.Value // the value of each variable that is in scope, and of each flag
	frame *frame
}

// slot is an index of lowerer.slots.
type slot int

// frame is one inlined call.
type frame struct {
	slots   map[*ir.Var]slot // a pointer has that of what it points to
	arrays  map[*ir.Var]array
	results []slot

	// Each flag is true while statements are being skipped. The first is that of return. Then a loop has one for break
	// and one for continue, a switch one for break, and a phase one for continue.
	flags            []slot
	broke, continued slot // the innermost

	branchesAreRare bool // it is in the maths library, where only unusual arguments enter an if
}

type array struct {
	*ssa.Array
	len *ssa.Value
}

func newFrame() *frame { return &frame{slots: map[*ir.Var]slot{}, arrays: map[*ir.Var]array{}} }

func (l *lowerer) newSlot(v *ssa.Value) slot {
	if v.ID > maxValues {
		panic(ErrTooLarge)
	}
	l.slots = append(l.slots, v)
	return slot(len(l.slots) - 1)
}

// inline runs a function in a frame that has its parameters, and returns its results.
func (l *lowerer) inline(fn *ir.Func, f *frame) []*ssa.Value {
	caller, inScope := l.frame, len(l.slots)
	l.frame = f
	for _, t := range fn.Results {
		f.results = append(f.results, l.newSlot(l.Undef(typeOf(t), false)))
	}
	l.pushFlag()
	l.stmts(fn.Body)
	results := l.valuesOf(f.results)
	l.frame, l.slots = caller, l.slots[:inScope]
	return results
}

// faultOf returns what a check of an expression reports.
func (l *lowerer) faultOf(kind fault.Kind, e *ir.Expr) ssa.Fault {
	return fault.CodeOf(kind, slices.Index(l.sites, e.Site)+1)
}

func (l *lowerer) valuesOf(slots []slot) []*ssa.Value {
	values := make([]*ssa.Value, len(slots))
	for i, s := range slots {
		values[i] = l.slots[s]
	}
	return values
}

func (l *lowerer) setSlots(slots []slot, values []*ssa.Value) {
	for i, s := range slots {
		l.slots[s] = values[i]
	}
}

// typeOf returns the type that holds a scalar.
func typeOf(s ir.Scalar) ssa.Type {
	switch {
	case s == ir.Bool:
		return ssa.Bool
	case s == ir.F32:
		return ssa.F32
	case s == ir.F64:
		return ssa.F64
	case s.Size() == 8:
		return ssa.I64
	}
	return ssa.I32
}

func storageOf(s ir.Scalar) ssa.Storage {
	switch {
	case s == ir.Bool || s.Size() >= 4:
		return ssa.StorageOf(typeOf(s))
	case s.Size() == 2 && s.IsSigned():
		return ssa.StoredI16
	case s.Size() == 2:
		return ssa.StoredU16
	case s.IsSigned():
		return ssa.StoredI8
	}
	return ssa.StoredU8
}
