package c

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/accel/accel/internal/base/fault"
	"github.com/accel/accel/internal/compiler/ssa"
)

// function writes the statements of one.
type function struct {
	*file
	bytes.Buffer
	fn    *ssa.Func
	depth int // of braces

	inline    []bool   // by ID: the value is spelt where it is used, and has no variable
	names     []string // by ID
	variables int
	labels    int
	arrays    map[*ssa.Array]string
	inputName func(ssa.Source) string

	declarations *[]string // that are to come before the phase, or nil if each stays where it is

	onFault string // the label to which a failed check goes
	report  string // the statement that records it

	// Of host C, and of arrays that are staged.
	fromBegin   []*ssa.Array // those that start at the first element to run
	independent bool         // no element's round reads what another's writes
}

func newFunction(f *file, fn *ssa.Func) *function {
	return &function{file: f, fn: fn, inline: chooseInline(fn), names: make([]string, fn.Values), arrays: map[*ssa.Array]string{}}
}

// callee defines a function of floats, and returns its name.
func (f *file) callee(fn *ssa.Func) string {
	name := "accel_" + strings.ToLower(fn.Name)
	return f.define(name, func() string {
		body, result := newFunction(f, fn), fn.Body.Yields[0]
		body.inputName = func(s ssa.Source) string { return []string{"x", "y"}[s.Arg] }
		t := f.typeName(result.Type)
		var params []string
		for _, source := range fn.Inputs {
			params = append(params, t+" "+body.inputName(source))
		}
		body.nest(fmt.Sprintf("%s %s %s(%s)", f.qualifiers, t, name, strings.Join(params, ", ")), func() {
			body.block(fn.Body)
			body.line("return %s;", body.expr(result))
		})
		return strings.TrimSpace(body.String())
	})
}

// chooseInline picks the operations without effects that are used once, in their own block, as long as the expression
// stays short enough to read.
func chooseInline(fn *ssa.Func) []bool {
	const mostOperations = 5
	inline, operations, uses := make([]bool, fn.Values), make([]int, fn.Values), fn.Uses()
	for _, v := range fn.Body.Yields {
		uses[v.ID]++
	}
	// take spells what it can of some operands in an expression, and returns how many operations that has.
	take := func(block *ssa.Block, operands ...*ssa.Value) int {
		total := 1
		for _, x := range operands {
			size := operations[x.ID]
			if size > 0 && uses[x.ID] == 1 && x.Block == block && total+size <= mostOperations+1 {
				inline[x.ID] = true
				total += size
			}
		}
		return total
	}
	var visit func(*ssa.Block)
	visit = func(block *ssa.Block) {
		for _, v := range block.Values {
			switch {
			case v.Op == ssa.Input:
			case v.Op.IsPure():
				operations[v.ID] = take(block, v.Args...)
			case v.Op == ssa.For: // whose limit and step would be computed in each round
				take(block, v.Args[0])
				take(block, v.Args[3:]...)
			default:
				take(block, v.Args...)
			}
			for _, inner := range v.Blocks {
				visit(inner)
			}
		}
		for _, x := range block.Yields {
			take(block, x)
		}
	}
	visit(fn.Body)
	return inline
}

func (f *function) line(format string, args ...any) {
	f.WriteString(strings.Repeat("  ", f.depth))
	fmt.Fprintf(f, format+"\n", args...)
}

func (f *function) indented(write func()) {
	f.depth++
	write()
	f.depth--
}

// nest writes a heading, which may be empty, and some statements in braces.
func (f *function) nest(heading string, write func()) {
	f.line("%s", strings.TrimSpace(heading+" {"))
	f.indented(write)
	f.line("}")
}

func (f *function) newLabel(prefix string) string {
	f.labels++
	return fmt.Sprint(prefix, f.labels)
}

func (f *function) label(name string) {
	f.depth--
	f.line("%s:;", name)
	f.depth++
}

func (f *function) newName(prefix string) string {
	f.variables++
	return fmt.Sprint(prefix, f.variables)
}

// isDeep reports whether branches must be jumps, since compilers limit how deep braces go.
func (f *function) isDeep() bool { return f.depth >= 40 }

// declaresApart reports whether variables are declared without their values. C++ lets no jump pass an initialiser.
func (f *function) declaresApart() bool { return f.isDeep() || f.declarations != nil }

// reserve declares a variable that has no value yet.
func (f *function) reserve(declaration string) {
	if f.declarations != nil {
		*f.declarations = append(*f.declarations, declaration)
	} else {
		f.line("%s;", declaration)
	}
}

// afterDeclarations writes some statements, and before them the declarations of all their variables.
func (f *function) afterDeclarations(write func()) {
	var declarations []string
	start := f.Len()
	f.declarations = &declarations
	write()
	f.declarations = nil
	statements := string(f.Bytes()[start:])
	f.Truncate(start)
	for some := range slices.Chunk(declarations, 8) {
		f.line("%s;", strings.Join(some, "; "))
	}
	f.WriteString(statements)
}

// declare returns a new variable that has a value. The qualifier may be empty.
func (f *function) declare(qualifier string, t ssa.Type, value string) string {
	return f.declareAs(qualifier, f.typeName(t), value)
}

func (f *function) declareAs(qualifier, typeName, value string) string {
	name := f.newName("v")
	if f.declaresApart() {
		f.reserve(typeName + " " + name)
		f.line("%s = %s;", name, value)
	} else {
		f.line("%s%s %s = %s;", qualifier, typeName, name, value)
	}
	return name
}

func (f *function) bind(v *ssa.Value, value string) {
	f.names[v.ID] = f.declare("const ", v.Type, value)
}

// statements returns the operations of a block that are written as such.
func (f *function) statements(block *ssa.Block) []*ssa.Value {
	return slices.DeleteFunc(slices.Clone(block.Values), func(v *ssa.Value) bool { return f.inline[v.ID] || v.Op == ssa.Input })
}

func (f *function) block(block *ssa.Block) {
	for _, v := range f.statements(block) {
		f.statement(v)
	}
}

var faultNames = [...]string{fault.Index: "INDEX_FAULT", fault.Division: "DIVISION_FAULT", fault.Shift: "SHIFT_FAULT", fault.Slice: "SLICE_FAULT"}

// faultCode spells one, and defines the name of its kind.
func (f *file) faultCode(code ssa.Fault) string {
	name := faultNames[code.Kind()]
	f.define(name, func() string { return fmt.Sprintf("#define %s %d", name, code.Kind()) })
	if code.Site() == 0 {
		return name
	}
	return fmt.Sprintf("%s + %#x", name, fault.CodeOf(0, code.Site()))
}

func (f *function) statement(v *ssa.Value) {
	switch v.Op {
	case ssa.Load:
		element := f.element(v)
		if v.Type == ssa.Bool {
			element += " != 0"
		}
		f.bind(v, element)
	case ssa.Store:
		f.line("%s = %s;", f.element(v), f.plain(v.Args[1]))
	case ssa.LoadPack:
		f.loadPack(v)
	case ssa.StorePack:
		f.storePack(v)
	case ssa.Atomic:
		f.bind(v, fmt.Sprintf("%s(&%s, %s)", f.atomic(v), f.element(v), f.list(v.Args[1:])))
	case ssa.Clear:
		f.clear(v.Array)
	case ssa.Check:
		f.line("CHECK(%s, %s, %s, %s)", f.expr(v.Args[0]), f.faultCode(ssa.Fault(v.Aux)), f.list(v.Args[1:]), f.onFault)
	case ssa.Shuffle:
		f.bind(v, fmt.Sprintf("%s(%s, %s)", f.define("SHUFFLE", func() string { return f.shuffle }), f.expr(v.Args[0]), f.plain(v.Args[1])))
	case ssa.Barrier:
		f.line("%s", f.barriers[v.Aux])
	case ssa.Stop:
		f.line("return;")
	case ssa.Try:
		f.try(v)
	case ssa.If:
		f.branch(v)
	case ssa.For, ssa.Loop:
		f.loop(v)
	default:
		f.bind(v, f.operation(v).text)
	}
}

// element returns the one that a memory operation touches.
func (f *function) element(v *ssa.Value) string {
	if slices.Contains(f.fromBegin, v.Array) {
		return fmt.Sprintf("%s[%s - begin]", f.arrays[v.Array], f.expr(v.Args[0]).within(additive))
	}
	// A signed sum cannot wrap, which lets a compiler add the constant to the address instead.
	if index := v.Args[0]; f.inline[index.ID] && index.Type == ssa.I32 && ssa.OffsetOf(index) > 0 {
		return fmt.Sprintf("%s[%s + %d]", f.arrays[v.Array], f.signed(index.Args[0]), ssa.OffsetOf(index))
	}
	return fmt.Sprintf("%s[%s]", f.arrays[v.Array], f.plain(v.Args[0]))
}

// clear declares an array, which is where its life starts.
func (f *function) clear(array *ssa.Array) {
	declaration := fmt.Sprintf("%s %s[%d]", f.elementName(array.Storage), f.arrays[array], array.Len)
	if f.declaresApart() {
		f.reserve(declaration)
		f.line("for (int i = 0; i < %d; i++) %s[i] = 0;", array.Len, f.arrays[array])
	} else {
		f.line("%s = {0};", declaration)
	}
}
