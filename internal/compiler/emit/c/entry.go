package c

import (
	"fmt"
	"slices"
	"strings"

	"github.com/accel/accel/internal/compiler/ir"
	"github.com/accel/accel/kernel"
)

// entryPrinter writes the function that unpacks a launch's arguments and calls the kernel. In it,
// argument n is a<n>, and the element or group is i.
type entryPrinter struct {
	*funcPrinter
	kernel *kernel.Kernel
	fn     *ir.Func
}

// element is how one element argument is reached.
type element struct {
	place   string
	storage ir.Scalar
}

func (e *entryPrinter) host() {
	e.line("void %s(const accel_arg *args, i64 begin, i64 end, i64 count, i64 *report) {", Entry)
	e.line("accel_fault fault = {0, 0, 0, 0}, *f = &fault;")
	params := e.kernel.Params()
	elements := make([]element, len(params))
	for n, p := range params {
		t := e.typeName(ir.ScalarOf(p.DType))
		if p.Role == kernel.Uniform {
			member := t
			if narrowSignedTypes[t] != "" { // accel_arg has only its unsigned twin
				member = "u" + t[1:]
			}
			e.line("const %s a%d = args[%[2]d].%s;", t, n, member)
			continue
		}
		e.line("%s *const a%d = args[%[2]d].data; const i64 a%[2]d_len = args[%[2]d].len;", t, n)
		elements[n] = element{fmt.Sprintf("a%d[i - begin]", n), ir.ScalarOf(p.DType)}
	}
	if !slices.ContainsFunc(params, func(p kernel.Param) bool { return p.Role == kernel.Slice && p.Write }) {
		e.line("#pragma GCC ivdep") // an output is either apart from an input or the same array
	}
	e.line("for (i64 i = begin; i < end; i++) {")
	e.run(elements)
	e.line("}\nreport[0] = fault.kind; report[1] = fault.index; report[2] = fault.size;\n}")
}

// device takes its arguments in the order that driver.Source documents.
func (e *entryPrinter) device(layout *Layout, items int) {
	words := 2
	next := func() string {
		words++
		return fmt.Sprintf("words.w[%d]", words-1)
	}
	if layout.Rank > 0 {
		e.line("u64 at0 = i;")
	}
	for d := layout.Rank - 1; d > 0; d-- {
		e.line("const u64 size%d = words.w[%d], at%[1]d = at0 %% size%[1]d; at0 /= size%[1]d;", d, 1+d)
		words++
	}

	params := e.kernel.Params()
	elements := make([]element, len(params))
	var pointers []string
	for n, p := range params {
		operand, storage := layout.Operands[n], ir.ScalarOf(p.DType)
		if p.Role == kernel.Uniform || operand.Value {
			e.line("const %s a%d = %s;", e.typeName(storage), n, e.fromBits(storage, next()))
			elements[n] = element{fmt.Sprint("a", n), storage}
			continue
		}
		if operand.Storage != 0 {
			storage = ir.ScalarOf(operand.Storage)
		}
		pointer := e.spaces[global] + e.typeName(storage) + " *"
		pointers = append(pointers, fmt.Sprint(pointer, "p", n))
		e.line("%sconst a%d = p%[2]d + %s;", pointer, n, next())
		terms := []string{"i"}
		if p.Role == kernel.Slice {
			e.line("const i64 a%d_len = %s;", n, next())
		} else if operand.Strided {
			terms = nil
			for d := range layout.Rank {
				terms = append(terms, fmt.Sprintf("at%d * %s", d, next()))
			}
		}
		elements[n] = element{fmt.Sprintf("a%d[%s]", n, strings.Join(terms, " + ")), storage}
	}

	e.run(elements)
	e.line("}")
	if e.fallible {
		// The first item to find another launch's ticket in the record fills it in.
		pointers = append(pointers, e.spaces[global]+"i64 *faults")
		e.line("if (fault.kind) {\n%si64 *record = faults + 4 * (words.w[1] >> 32);\nconst u32 ticket = (u32)words.w[1];", e.spaces[global])
		e.line("if (%s != ticket) { record[1] = fault.kind; record[2] = fault.index; record[3] = fault.size; }\n}",
			fmt.Sprintf(e.atomicExchange[4], "(volatile "+e.spaces[global]+"u32 *)record", "ticket"))
	}

	body := e.String()
	e.Reset()
	e.line("typedef struct { i64 w[%d]; } accel_words;", words)
	heading := e.entry
	if !e.serial {
		heading = fmt.Sprintf(e.entry, items)
	}
	if e.pointerArray {
		e.line("void %s(void *const *pointers, const i64 *all, i64 task, i64 tasks) {", Entry)
		e.line("accel_words words;\nfor (int w = 0; w < %d; w++) words.w[w] = all[w];", words)
		for i, pointer := range pointers {
			e.line("%s = pointers[%d];", pointer, i)
		}
	} else {
		e.line("%s %s(%s) {", heading, Entry, strings.Join(append(pointers, "const accel_words words"), ", "))
	}
	for _, v := range e.sharedArrays() { // only an entry point may declare them, in its outermost block
		e.line("%s%s %s[%d];", e.sharedArray, e.typeName(v.Type), name(v), v.Len)
	}
	e.line("accel_fault fault = {0, 0, 0, 0}, *f = &fault;\nconst i64 count = words.w[0];\n%s {\n%s}", e.distribute(), body)
}

func (e *entryPrinter) sharedArrays() []*ir.Var {
	if e.kernel.GroupSize() == 0 || e.serial {
		return nil
	}
	return e.fn.SharedArrays()
}

// distribute heads the block that gives i each of the elements or groups that fall to this item or task.
func (e *entryPrinter) distribute() string {
	switch {
	case e.needsOneTask:
		return fmt.Sprintf("for (i64 i = 0; %s == 0 && i < count; i++)", e.task)
	case e.serial:
		return fmt.Sprintf("const i64 each = (count + %[2]s - 1) / %[2]s, first = each * %[1]s;\nfor (i64 i = first; i < first + each && i < count; i++)", e.task, e.tasks)
	case e.kernel.GroupSize() == 0:
		return fmt.Sprintf("const i64 i = %s;\nif (i < count)", e.globalItem)
	case e.group == cudaGroup: // whose grid may have more groups than were asked for
		return fmt.Sprintf("const i64 i = %s;\nif (i < count)", e.group)
	}
	return fmt.Sprintf("const i64 i = %s;\n", e.group)
}

// run calls the kernel's function for element or group i.
func (e *entryPrinter) run(elements []element) {
	params, results := e.kernel.Params(), len(e.fn.Results)
	builtins := len(e.fn.Params) + results - len(params)
	args := append([]string{"f"}, []string{"i", "count"}[:builtins]...)
	spaces := make([]space, builtins)
	var stores []string
	store := func(n int, value string) {
		stores = append(stores, fmt.Sprintf("%s = %s;", elements[n].place, e.convert(elements[n].storage, ir.ScalarOf(params[n].DType), value)))
	}
	if results == 1 {
		store(0, "result")
	} else {
		for n := range results {
			store(n, fmt.Sprint("result.r", n))
		}
	}
	for i, v := range e.fn.Params[builtins:] {
		n := results + i
		in := private
		if v.Form == ir.Slice {
			in = global
		}
		spaces = append(spaces, in)
		switch {
		case params[n].Role == kernel.Uniform:
			args = append(args, fmt.Sprint("a", n))
		case v.Form == ir.Slice:
			args = append(args, fmt.Sprintf("a%d, a%[1]d_len", n))
		default:
			e.line("%s e%d = %s;", e.typeName(v.Type), n, e.convert(v.Type, elements[n].storage, elements[n].place))
			arg := fmt.Sprint("e", n)
			if v.Form == ir.Pointer {
				arg = "&" + arg
			}
			args = append(args, arg)
			if params[n].Write {
				store(n, fmt.Sprint("e", n))
			}
		}
	}
	for _, v := range e.sharedArrays() {
		args = append(args, name(v))
	}

	call := fmt.Sprintf("%s(%s);", e.function(e.fn, spaces, e.kernel.GroupSize()), strings.Join(args, ", "))
	if results > 0 {
		call = "const " + e.resultType(e.fn.Results) + " result = " + call
	}
	e.line("%s\n%s", call, strings.Join(stores, "\n"))
}
