package c

import (
	"fmt"
	"slices"
	"strings"

	"github.com/accel/accel/internal/compiler/grid"
	"github.com/accel/accel/internal/compiler/ssa"
	"github.com/accel/accel/kernel"
)

// entry writes the function that a launch calls.
type entry struct {
	*function
	kernel   *kernel.Kernel
	globals  map[int]*ssa.Array // by argument, those that the kernel touches
	shared   []*ssa.Array       // those that the entry point declares
	fallible bool
}

func newEntry(f *file, k *kernel.Kernel, fn *ssa.Func) *entry {
	e := &entry{function: newFunction(f, fn), kernel: k, globals: map[int]*ssa.Array{}, fallible: fn.Body.Has(ssa.Check)}
	e.inputName = e.sourceName
	locals := 0
	for _, array := range fn.Body.Arrays() {
		if array.Table != nil {
			e.arrays[array] = f.defineTable(array)
			continue
		}
		if array.Space == ssa.Global {
			e.globals[array.Arg] = array
			e.arrays[array] = e.argName(array.Arg)
			continue
		}
		e.arrays[array] = fmt.Sprintf("m%d_%s", locals, identifier(array.Name))
		locals++
		if array.Space == ssa.Shared && !f.serial {
			e.shared = append(e.shared, array)
		}
	}
	return e
}

func (e *entry) argName(n int) string {
	return fmt.Sprintf("a%d_%s", n, identifier(e.kernel.Params()[n].Name))
}

func (e *entry) sourceName(s ssa.Source) string {
	switch s.Kind {
	case ssa.Dim:
		return fmt.Sprint("size", s.Dim)
	case ssa.ArgValue:
		return e.argName(s.Arg)
	case ssa.ArgLen:
		return e.argName(s.Arg) + "_len"
	case ssa.ArgStride:
		return fmt.Sprint(e.argName(s.Arg), "_stride", s.Dim)
	}
	return s.String()
}

// declareInputs gives each input its variable. The caller has declared those for which word returns "".
func (e *entry) declareInputs(word func(ssa.Source) string) {
	var inputs []*ssa.Value
	e.fn.Body.Walk(func(v *ssa.Value) {
		if v.Op == ssa.Input {
			inputs = append(inputs, v)
		}
	})
	slices.SortFunc(inputs, func(x, y *ssa.Value) int { return int(x.Aux) - int(y.Aux) })
	for _, v := range inputs {
		source := e.fn.Inputs[v.Aux]
		text := word(source)
		switch {
		case text == "":
			continue
		case v.Type == ssa.Bool:
			text = "(u8)" + text + " != 0"
		case v.Type.IsFloat():
			text = e.fromBits(v.Type, text)
		}
		e.line("const %s %s = %s;", e.typeName(v.Type), e.sourceName(source), text)
	}
}

func (e *entry) body() { e.block(e.fn.Body) }

// run writes the kernel's body, and then what a fault leaves it for.
func (e *entry) run(body func()) {
	if !e.fallible {
		body()
		return
	}
	e.define("CHECK", func() string { return checkMacro })
	e.line("i64 fault = 0, fault_index = 0, fault_size = 0;")
	e.onFault = "failed"
	e.nest("", body)
	e.line("return;")
	e.label("failed")
	e.line("%s", e.report)
}

const checkMacro = `#define CHECK(holds, kind, index, size, otherwise) \
  if (!(holds)) { fault = kind; fault_index = index; fault_size = size; goto otherwise; }`

func (e *entry) host() {
	params := e.kernel.Params()
	e.nest(fmt.Sprintf("void %s(const accel_arg *args, u64 begin, u64 end, u64 count, i64 *record)", Entry), func() {
		for n, p := range params {
			array := e.globals[n]
			if array == nil {
				continue
			}
			e.line("%s *const %s = args[%d].data;", e.elementName(array.Storage), e.argName(n), n)
			if p.Role == kernel.Element {
				e.fromBegin = append(e.fromBegin, array)
			}
		}
		e.declareInputs(func(s ssa.Source) string {
			switch s.Kind {
			case ssa.ArgValue:
				return fmt.Sprintf("args[%d].i64", s.Arg)
			case ssa.ArgLen:
				return fmt.Sprintf("args[%d].len", s.Arg)
			}
			return ""
		})
		// An output is either apart from an input or the same array.
		e.independent = !slices.ContainsFunc(params, func(p kernel.Param) bool { return p.Role == kernel.Slice && p.Write })
		e.report = "record[0] = fault; record[1] = fault_index; record[2] = fault_size;"
		e.run(e.body)
	})
}

func (e *entry) onDevice(program *grid.Program) {
	signature := program.Signature()
	pointers := e.pointers(signature)
	words := "words.w"
	var heading string
	switch {
	case e.pointerArray:
		words = "words"
		heading = fmt.Sprintf("void %s(void *const *pointers, const i64 *words, i64 task, i64 tasks)", Entry)
	default:
		e.line("typedef struct { i64 w[%d]; } accel_words;\n", signature.Words)
		params := slices.Concat(pointers, []string{"const accel_words words"})
		heading = fmt.Sprintf("%s %s(\n    %s)", strings.ReplaceAll(e.entry, "$items", fmt.Sprint(program.Items)), Entry, strings.Join(params, ", "))
		if e.device.Subgroup > 0 && (e.fn.Body.Has(ssa.Shuffle) || e.device.Narrowest && program.HeldBytes() > 0) {
			heading = fmt.Sprintf("__attribute__((intel_reqd_sub_group_size(%d)))\n%s", e.device.Subgroup, heading)
		}
	}
	word := func(s ssa.Source) string { return fmt.Sprintf("%s[%d]", words, signature.WordOf[s]) }

	e.nest(heading, func() {
		for i, pointer := range pointers {
			if e.pointerArray {
				e.line("%s = pointers[%d];", pointer, i)
			}
		}
		for _, array := range e.shared { // only an entry point may declare them, in its outermost block
			e.line("%s%s %s[%d]%s;", e.sharedArray, e.elementName(array.Storage), e.arrays[array], array.Len, e.alignmentOf(array))
		}
		for _, n := range signature.Pointers {
			if e.globals[n] != nil {
				e.line("%s += %s;", e.argName(n), word(ssa.Source{Kind: ssa.ArgAddress, Arg: n}))
			}
		}
		body, begin, end := e.body, "begin", "end"
		if s := stagingOf(e, program.Layout); s != nil && e.device.Staged {
			body, begin, end = s.run, "first", "last"
		}
		if e.serial {
			e.shareAmongTasks(word(ssa.Source{Kind: ssa.Count}), begin, end)
		}
		e.declareInputs(func(s ssa.Source) string {
			switch {
			case s.Kind == ssa.Begin || s.Kind == ssa.End:
				return ""
			case s.Kind == ssa.Item:
				return e.item
			case s.Kind == ssa.Position && e.kernel.GroupSize() > 0:
				return e.group
			case s.Kind == ssa.Position:
				return e.globalItem
			}
			return word(s)
		})
		if e.fallible {
			e.report = fmt.Sprintf("%s(faults, %s[%d], fault, fault_index, fault_size);", e.reporter(), words, grid.FaultWord)
		}
		e.run(body)
	})
}

// alignmentOf returns the attribute that a shared array needs if it has packs.
func (e *entry) alignmentOf(array *ssa.Array) (attribute string) {
	e.fn.Body.Walk(func(v *ssa.Value) {
		if v.Array == array && (v.Op == ssa.LoadPack || v.Op == ssa.StorePack) {
			attribute = fmt.Sprintf(" __attribute__((aligned(%d)))", ssa.PackBytes)
		}
	})
	return attribute
}

// pointers returns the declarations of those that the entry point takes.
func (e *entry) pointers(signature *grid.Signature) (pointers []string) {
	for _, n := range signature.Pointers {
		array, pointer := e.globals[n], "u8 *"
		if array != nil {
			pointer = e.elementName(array.Storage) + " *"
		}
		if array != nil && array.Constant && e.device.ReadOnly {
			pointer = "const " + pointer + e.readOnly
		}
		pointers = append(pointers, e.spaces[ssa.Global]+pointer+e.argName(n))
	}
	if e.fallible {
		pointers = append(pointers, e.spaces[ssa.Global]+"i64 *faults")
	}
	return pointers
}

// shareAmongTasks declares which elements or groups fall to this task. The first takes them all if its atomics are
// plain updates.
func (e *entry) shareAmongTasks(count, begin, end string) {
	each := fmt.Sprintf("(%s + %s - 1) / %[2]s", count, e.tasks)
	e.fn.Body.Walk(func(v *ssa.Value) {
		if v.Op == ssa.Atomic && v.Array.Space == ssa.Global && e.atomicAdd == nil {
			each = count
		}
	})
	e.line("const u64 each = %s, %s = each * %s;", each, begin, e.task)
	e.line("const u64 %s = %s + each < (u64)%s ? %[2]s + each : %[3]s;", end, begin, count)
}

// reporter defines the function by which the first item to find another launch's ticket in the record fills it in.
func (e *entry) reporter() string {
	const name = "accel_report"
	global := e.spaces[ssa.Global]
	if e.exchangeHeader != "" {
		e.define("exchange", func() string { return e.exchangeHeader })
	}
	return e.define(name, func() string {
		return fmt.Sprintf(`%s void %s(%si64 *faults, i64 place, i64 kind, i64 index, i64 size) {
  %[3]si64 *record = faults + 4 * (place >> 32);
  const u32 ticket = place;
  if (%s != ticket) {
    record[1] = kind; record[2] = index; record[3] = size;
  }
}`, e.qualifiers, name, global, fmt.Sprintf(e.atomicExchange[4], "(volatile "+global+"u32 *)record", "ticket"))
	})
}
