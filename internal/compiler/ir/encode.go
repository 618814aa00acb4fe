package ir

import (
	"fmt"
	"net/url"
	"strings"
)

// A kernel's body is kept in generated files as words in prefix order. A list starts with its
// length. A function or variable is spelt out where it is first named. Generated files outlive
// releases, so the numbers of Scalar, Form and Op and the words here must keep their meanings.
//
// Version 2 starts with its number. It adds the sites of expressions, the marks of shared arrays and of tables, Element,
// and intrinsics.

const version2 = "2"

// The marks of a variable.
const (
	isRead = 1 << iota
	isWritten
	isShared
	isTable // its elements follow
	isPerItem
)

// siteMark starts the word that comes before an expression with a site.
const siteMark = "@"

// Encode returns the body of k, with every function that it reaches.
func Encode(k *Kernel) string {
	e := &encoder{funcs: map[*Func]bool{}, vars: map[*Var]bool{}}
	e.put(version2)
	e.function(k.Func)
	return strings.Join(e.words, " ")
}

type encoder struct {
	words []string
	funcs map[*Func]bool
	vars  map[*Var]bool
}

func (e *encoder) put(format string, args ...any) {
	e.words = append(e.words, fmt.Sprintf(format, args...))
}

func putList[T any](e *encoder, list []T, put func(T)) {
	e.put("%d", len(list))
	for _, item := range list {
		put(item)
	}
}

func (e *encoder) function(fn *Func) {
	e.put("%s", fn.Name)
	if e.funcs[fn] {
		return
	}
	e.funcs[fn] = true
	putList(e, fn.Params, e.variable)
	putList(e, fn.Results, func(t Scalar) { e.put("%d", t) })
	putList(e, fn.Body, e.stmt)
}

func (e *encoder) variable(v *Var) {
	if v == nil {
		e.put("-")
		return
	}
	e.put("%s", v.Name)
	if e.vars[v] {
		return
	}
	e.vars[v] = true
	marks := 0
	for mark, has := range map[int]bool{isRead: v.Read, isWritten: v.Written, isShared: v.Shared, isTable: v.Table != nil, isPerItem: v.PerItem} {
		if has {
			marks |= mark
		}
	}
	e.put("%d %d %d %d", v.Type, v.Form, v.Len, marks)
	for _, bits := range v.Table {
		e.put("%d", int64(bits))
	}
}

func (e *encoder) expr(x *Expr) {
	if x == nil {
		e.put("-")
		return
	}
	if x.Site != "" {
		e.put("%s%s", siteMark, url.PathEscape(x.Site))
	}
	e.put("%d %d", x.Op, x.Type)
	switch x.Op {
	case Const:
		e.put("%d", int64(x.Bits))
		return
	case Load, Ref, Len:
		e.variable(x.Var)
		return
	case Index, Element:
		e.variable(x.Var)
	case Unary, Binary, Intrinsic:
		e.put("%s", x.Name)
	case Call:
		e.function(x.Func)
	}
	putList(e, x.Args, e.expr)
}

func (e *encoder) stmt(s Stmt) {
	switch s := s.(type) {
	case *Declare:
		e.put("var")
		e.variable(s.Var)
	case *Assign:
		e.put("=")
		putList(e, s.Targets, e.expr)
		putList(e, s.Values, e.expr)
	case *Block:
		e.put("block")
		putList(e, s.Body, e.stmt)
	case *If:
		e.put("if")
		e.expr(s.Cond)
		putList(e, s.Then, e.stmt)
		putList(e, s.Else, e.stmt)
	case *For:
		e.put("for")
		e.expr(s.Cond)
		if s.Post == nil {
			e.put("-")
		} else {
			e.stmt(s.Post)
		}
		putList(e, s.Body, e.stmt)
	case *Phase:
		e.put("phase %d", s.Size)
		e.variable(s.Item)
		putList(e, s.Body, e.stmt)
	case *Switch:
		e.put("switch")
		putList(e, s.Cases, func(c Case) {
			e.expr(c.Cond)
			putList(e, c.Body, e.stmt)
		})
		putList(e, s.Default, e.stmt)
	case *Break:
		e.put("break")
	case *Continue:
		e.put("continue")
	case *Return:
		e.put("return")
		putList(e, s.Values, e.expr)
	}
}
