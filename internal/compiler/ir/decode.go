package ir

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// Decode reads what [Encode] wrote. It checks the shape of the tree, so that the result can be
// walked, but not that types agree: a compiler has the last word on those.
func Decode(text string) (*Func, error) {
	d := &decoder{words: strings.Fields(text), funcs: map[string]*Func{}, open: map[string]bool{}}
	if len(d.words) > 0 && d.words[0] == version2 {
		d.word()
	}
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
	open  map[string]bool // the functions that are being read, which nothing may call
	vars  map[string]*Var // of the function being read
	err   error
}

func (d *decoder) fail(word string) {
	d.words = nil
	if d.err == nil {
		d.err = fmt.Errorf("the kernel's generated file is damaged at %q; run accel gen again", word)
	}
}

func (d *decoder) require(holds bool, word string) {
	if !holds {
		d.fail(word)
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
	d.require(err == nil, word)
	return n
}

func (d *decoder) number() int { return d.parse(d.word()) }

func (d *decoder) scalar() Scalar {
	word := d.word()
	n := d.parse(word)
	d.require(int(Scalar(n)) == n && Scalar(n).isUsable(), word)
	return Scalar(n)
}

func getList[T any](d *decoder, get func() T) (list []T) {
	for n := d.number(); n > 0 && d.err == nil; n-- {
		list = append(list, get())
	}
	return list
}

func (d *decoder) function() *Func {
	name := d.word()
	d.require(!d.open[name], name)
	if d.funcs[name] == nil {
		fn, outer := &Func{Name: name}, d.vars
		d.funcs[name], d.open[name], d.vars = fn, true, map[string]*Var{}
		fn.Params = getList(d, d.variable)
		fn.Results = getList(d, d.scalar)
		fn.Body = getList(d, d.stmt)
		d.open[name], d.vars = false, outer
	}
	return d.funcs[name]
}

// optional returns nil where the text has nothing in a place that may be empty.
func optional[T any](d *decoder, get func() *T) *T {
	if len(d.words) > 0 && d.words[0] == "-" {
		d.word()
		return nil
	}
	return get()
}

func (d *decoder) variable() *Var {
	name := d.word()
	if d.vars[name] == nil {
		v := &Var{Name: name, Type: d.scalar(), Form: Form(d.number()), Len: d.number()}
		d.require(name != "-" && v.Form <= Array && (v.Form == Array) == (v.Len > 0), name)
		marks := d.number()
		v.Read, v.Written, v.Shared = marks&isRead != 0, marks&isWritten != 0, marks&isShared != 0
		v.PerItem = marks&isPerItem != 0
		d.require(v.Form == Array || marks&(isShared|isTable|isPerItem) == 0, name)
		for marks&isTable != 0 && len(v.Table) < v.Len && d.err == nil {
			v.Table = append(v.Table, uint64(d.number()))
		}
		d.vars[name] = v
	}
	return d.vars[name]
}

func (d *decoder) expr() *Expr {
	word, site := d.word(), ""
	if escaped, ok := strings.CutPrefix(word, siteMark); ok {
		var err error
		site, err = url.PathUnescape(escaped)
		d.require(err == nil, word)
		word = d.word()
	}
	x := &Expr{Op: Op(d.parse(word)), Site: site}
	operands := 1
	if x.Op == Call {
		x.Type = Scalar(d.number()) // 0 if there is no result
	} else {
		x.Type = d.scalar()
	}
	switch x.Op {
	case Const:
		x.Bits = uint64(d.number())
		return x
	case Load, Ref, Len:
		x.Var = d.variable()
		return x
	case Index, Element:
		x.Var = d.variable()
	case Unary, Intrinsic:
		x.Name = d.word()
	case Binary:
		x.Name, operands = d.word(), 2
	case Call:
		x.Func = d.function()
		operands = len(x.Func.Params)
	default:
		d.require(x.Op == Convert, word)
	}
	x.Args = getList(d, d.expr)
	passesMemory := slices.ContainsFunc(x.Args, func(arg *Expr) bool { return arg.Op == Ref })
	if x.Op == Intrinsic {
		d.require((len(x.Args) == 0) == (x.Name == "Inf"), x.Name)
		d.require(x.Name != "FMA" && !x.IsCollective() || len(x.Args) == 3, x.Name)
	} else {
		d.require(len(x.Args) == operands && (x.Op == Call || !passesMemory), word)
	}
	return x
}

func (d *decoder) target() *Expr {
	x := optional(d, d.expr)
	d.require(x == nil || x.Op == Load || x.Op == Index || x.Op == Element, "=")
	return x
}

func (d *decoder) assignment() *Assign {
	a := &Assign{getList(d, d.target), getList(d, d.expr)}
	values := len(a.Values)
	if values == 1 && a.Values[0].Op == Call {
		values = len(a.Values[0].Func.Results)
	}
	d.require(len(a.Values) > 0 && values == len(a.Targets), "=")
	return a
}

func (d *decoder) stmt() Stmt {
	switch word := d.word(); word {
	case "var":
		return &Declare{d.variable()}
	case "=":
		return d.assignment()
	case "block":
		return &Block{getList(d, d.stmt)}
	case "if":
		return &If{d.expr(), getList(d, d.stmt), getList(d, d.stmt)}
	case "for":
		loop := &For{Cond: optional(d, d.expr)}
		if post := d.word(); post != "-" {
			d.require(post == "=", post)
			loop.Post = d.assignment()
		}
		loop.Body = getList(d, d.stmt)
		return loop
	case "phase":
		return &Phase{Size: d.number(), Item: optional(d, d.variable), Body: getList(d, d.stmt)}
	case "switch":
		return &Switch{getList(d, func() Case { return Case{d.expr(), getList(d, d.stmt)} }), getList(d, d.stmt)}
	case "break":
		return &Break{}
	case "continue":
		return &Continue{}
	case "return":
		return &Return{getList(d, d.expr)}
	default:
		d.fail(word)
		return nil
	}
}
