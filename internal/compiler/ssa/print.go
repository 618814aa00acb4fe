package ssa

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

func (t Type) String() string { return [...]string{"void", "bool", "i32", "i64", "f32", "f64"}[t] }

func (s Storage) String() string { return storages[s].name }

func (s Source) String() string {
	switch s.Kind {
	case Begin, End, Count:
		return [...]string{"begin", "end", "count"}[s.Kind]
	case Position:
		return "position"
	case Item:
		return "item"
	case Reciprocal:
		return fmt.Sprint("reciprocal", s.Arg)
	case Dim:
		return fmt.Sprintf("shape[%d]", s.Dim)
	case ArgValue:
		return fmt.Sprint("arg", s.Arg)
	case ArgLen:
		return fmt.Sprintf("len(arg%d)", s.Arg)
	case ArgStride:
		return fmt.Sprintf("arg%d.strides[%d]", s.Arg, s.Dim)
	}
	return fmt.Sprint("&arg", s.Arg)
}

// String returns the value as an operand.
func (v *Value) String() string {
	switch {
	case v.Op == Undef:
		return "undef"
	case v.Op != Const:
		return fmt.Sprint("v", v.ID)
	case v.Type == Bool:
		return strconv.FormatBool(v.Aux != 0)
	case v.Type == F32:
		return fmt.Sprint(math.Float32frombits(uint32(v.Aux)))
	case v.Type == F64:
		return fmt.Sprint(math.Float64frombits(v.Aux))
	}
	return strconv.FormatInt(v.Int(), 10)
}

// String returns the function as text for people to read.
func (fn *Func) String() string {
	p := printer{fn: fn}
	p.line("func %s", fn.Name)
	p.block(fn.Body, "")
	return p.String()
}

type printer struct {
	strings.Builder
	fn    *Func
	depth int
}

func (p *printer) line(format string, args ...any) {
	line := strings.Repeat("  ", p.depth) + fmt.Sprintf(format, args...)
	p.WriteString(strings.TrimRight(line, " ") + "\n")
}

// block ends with what the block yields, after a word.
func (p *printer) block(block *Block, word string) {
	p.depth++
	for _, v := range block.Values {
		p.value(v)
	}
	if len(block.Yields) > 0 {
		p.line("%s %s", word, operands(block.Yields))
	}
	p.depth--
}

func (p *printer) value(v *Value) {
	defined := p.definitions(v.Results, " = ")
	if v.Type != Void || v.Op == LoadPack {
		defined = p.definitions([]*Value{v}, " = ")
	}
	switch v.Op {
	case Input:
		p.line("%s%s", defined, p.fn.Inputs[v.Aux])
	case Call:
		p.line("%scall %s %s", defined, p.fn.Callees[v.Aux].Name, operands(v.Args))
	case Try:
		p.line("%stry", defined)
		p.block(v.Blocks[0], "")
	case Unpack:
		p.line("%sunpack %s %d", defined, v.Args[0], v.Aux)
	case Reduce:
		p.line("%sreduce %s %s", defined, Op(v.Aux), v.Args[0])
	case Atomic:
		p.line("%satomic %s %s %s", defined, [...]string{"add", "min", "max", "exchange", "compareexchange"}[v.Aux], v.Array.Name, operands(v.Args))
	case Load, Gather, LoadPack, Store, StorePack, Clear:
		p.line("%s%s %s:%s %s", defined, v.Op, v.Array.Name, v.Array.Storage, operands(v.Args))
	case If:
		p.line("%sif %s", defined, v.Args[0])
		p.block(v.Blocks[0], "yield")
		if no := v.Blocks[1]; len(no.Values)+len(no.Yields) > 0 {
			p.line("else")
			p.block(no, "yield")
		}
	case For:
		kind := [...]string{Sequence: "for", Elements: "elements", Groups: "groups", Phase: "phase"}[v.Aux]
		p.line("%s%s %s from %s to %s by %s%s", defined, kind, v.Blocks[0].Params[0], v.Args[0], v.Args[1], v.Args[2], p.carried(v))
		p.block(v.Blocks[0], "next")
	case Loop:
		p.line("%sloop%s", defined, p.carried(v))
		p.block(v.Blocks[0], "while")
		p.block(v.Blocks[1], "next")
	default:
		p.line("%s%s %s", defined, v.Op, operands(v.Args))
	}
}

func (p *printer) carried(v *Value) string {
	initial, params, _ := v.Carried()
	if len(params) == 0 {
		return ""
	}
	return " with " + p.definitions(params, " = ") + operands(initial)
}

// definitions returns values with their types and then a suffix, or "" if there are none.
func (p *printer) definitions(values []*Value, suffix string) string {
	if len(values) == 0 {
		return ""
	}
	names := make([]string, len(values))
	for i, v := range values {
		names[i] = fmt.Sprint(v, ":", v.Type)
		if v.Vector {
			names[i] += fmt.Sprint("x", p.fn.Lanes)
		}
	}
	return strings.Join(names, ", ") + suffix
}

func operands(values []*Value) string {
	names := make([]string, len(values))
	for i, v := range values {
		names[i] = v.String()
	}
	return strings.Join(names, ", ")
}
