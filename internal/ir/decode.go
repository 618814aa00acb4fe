package ir

import (
	"fmt"
	"strconv"
	"strings"
)

// Decode reads what [Encode] wrote.
func Decode(text string) (*Func, error) {
	d := &decoder{words: strings.Fields(text), funcs: map[string]*Func{}}
	fn := d.function()
	if d.err == nil && len(d.words) > 0 {
		d.fail(d.words[0])
	}
	return fn, d.err
}

// decoder gives zero values once it has failed.
type decoder struct {
	words []string
	funcs map[string]*Func
	vars  map[string]*Var // of the function being read
	err   error
}

func (d *decoder) fail(word string) {
	if d.words = nil; d.err == nil {
		d.err = fmt.Errorf("the kernel's generated file is damaged at %q; run accel gen again", word)
	}
}

func (d *decoder) word() (word string) {
	if len(d.words) == 0 {
		d.fail("")
		return "-"
	}
	word, d.words = d.words[0], d.words[1:]
	return word
}

func (d *decoder) parse(word string) int {
	n, err := strconv.Atoi(word)
	if err != nil {
		d.fail(word)
	}
	return n
}

func (d *decoder) number() int { return d.parse(d.word()) }

func getList[T any](d *decoder, get func() T) (list []T) {
	for n := d.number(); n > 0 && d.err == nil; n-- {
		list = append(list, get())
	}
	return list
}

func (d *decoder) function() *Func {
	name := d.word()
	if d.funcs[name] == nil {
		fn, outer := &Func{Name: name}, d.vars
		d.funcs[name], d.vars = fn, map[string]*Var{}
		fn.Params = getList(d, d.variable)
		fn.Results = getList(d, func() Scalar { return Scalar(d.number()) })
		fn.Body = getList(d, d.stmt)
		d.vars = outer
	}
	return d.funcs[name]
}

func (d *decoder) variable() *Var {
	name := d.word()
	if name != "-" && d.vars[name] == nil {
		v := &Var{Name: name, Type: Scalar(d.number()), Form: Form(d.number()), Len: d.number()}
		access := d.number()
		v.Read, v.Written = access&1 != 0, access&2 != 0
		d.vars[name] = v
	}
	return d.vars[name]
}

func (d *decoder) expr() *Expr {
	word := d.word()
	if word == "-" {
		return nil
	}
	x := &Expr{Op: Op(d.parse(word)), Type: Scalar(d.number())}
	switch x.Op {
	case Const:
		x.Bits = uint64(d.number())
		return x
	case Load, Ref, Len:
		x.Var = d.variable()
		return x
	case Index:
		x.Var = d.variable()
	case Unary, Binary, Intrinsic:
		x.Name = d.word()
	case Call:
		x.Func = d.function()
	}
	x.Args = getList(d, d.expr)
	return x
}

func (d *decoder) stmt() Stmt {
	switch word := d.word(); word {
	case "var":
		return &Declare{d.variable()}
	case "=":
		return &Assign{getList(d, d.expr), getList(d, d.expr)}
	case "block":
		return &Block{getList(d, d.stmt)}
	case "if":
		return &If{d.expr(), getList(d, d.stmt), getList(d, d.stmt)}
	case "for":
		loop := &For{Cond: d.expr()}
		loop.Post, _ = d.stmt().(*Assign)
		loop.Body = getList(d, d.stmt)
		return loop
	case "phase":
		return &Phase{Size: d.number(), Item: d.variable(), Body: getList(d, d.stmt)}
	case "switch":
		return &Switch{getList(d, func() Case { return Case{d.expr(), getList(d, d.stmt)} }), getList(d, d.stmt)}
	case "break":
		return &Break{}
	case "continue":
		return &Continue{}
	case "return":
		return &Return{getList(d, d.expr)}
	case "-":
	default:
		d.fail(word)
	}
	return nil
}
