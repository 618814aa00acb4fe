package frontend

import (
	"fmt"
	"go/ast"
	"go/types"
	"path/filepath"
	"slices"

	"github.com/accel/accel/internal/compiler/ir"
)

// instance is a function as it has been lowered for some types and some arrangement of its arguments.
type instance struct {
	fn      *ir.Func
	results []result
	mirrors []*object // of what its callers lend it, in the order in which [passing] finds those

	writes      map[*ir.Var]*writes // of each variable that is declared outside its phases
	holdsPhases bool
	borrowsSite bool // it is built in and can fault, and so serves just one call
}

// result is one of a function's. One that is not a scalar has an object, whose arrays the caller lends and whose other
// leaves are returned.
type result struct {
	*goType
	out *object
}

// funcLowerer holds the state of an instance that is being lowered.
type funcLowerer struct {
	*lowerer
	*instance
	in         *source
	info       *types.Info
	body       ast.Node
	typeArgs   []*goType
	groupSize  int
	callerSite string

	names  names
	vars   map[types.Object]place
	pinned map[*ir.Var]bool // they are assigned to once
	named  []place          // the results, if they have names

	tables     []ir.Stmt // their declarations
	out        []ir.Stmt // of the innermost block
	pending    []*ir.Expr
	depth      int
	inPhase    bool
	breakables []*breakable
}

func (l *lowerer) newFunc(in *source, typeArgs []*goType) *funcLowerer {
	return &funcLowerer{
		lowerer: l, instance: &instance{fn: &ir.Func{}, writes: map[*ir.Var]*writes{}}, in: in, info: in.info, typeArgs: typeArgs,
		names: names{}, vars: map[types.Object]place{}, pinned: map[*ir.Var]bool{},
	}
}

func (f *funcLowerer) newVar(name string, t ir.Scalar, form ir.Form) *ir.Var {
	if name == "" || name == "_" {
		name = "unused"
	}
	v := &ir.Var{Name: f.names.unique(name), Type: t, Form: form}
	if !f.inPhase {
		f.writes[v] = &writes{}
	}
	return v
}

func (f *funcLowerer) newParam(name string, t ir.Scalar, form ir.Form) *ir.Var {
	v := f.newVar(name, t, form)
	f.fn.Params = append(f.fn.Params, v)
	return v
}

// site returns what the fault of a check there is to name.
func (f *funcLowerer) site(at positioned) string {
	f.borrowsSite = f.in.isBuiltIn
	return f.siteOf(at)
}

func (f *funcLowerer) siteOf(at positioned) string {
	if f.output.NoSites || f.in.isBuiltIn {
		return f.callerSite
	}
	position := f.fset.Position(at.Pos())
	site := fmt.Sprint(filepath.Base(position.Filename), ":", position.Line)
	if f.in != f.own {
		return f.in.pkg.Name() + "/" + site
	}
	return site
}

// paramsOf returns those of a function, after its receiver if it has one.
func paramsOf(sig *types.Signature) []*types.Var {
	params := slices.Collect(sig.Params().Variables())
	if sig.Recv() != nil {
		return slices.Insert(params, 0, sig.Recv())
	}
	return params
}

// lower takes the objects that have been made for the parameters.
func (f *funcLowerer) lower(decl *ast.FuncDecl, sig *types.Signature, params []*object) {
	f.body = decl.Body
	for v := range sig.Results().Variables() {
		f.addResult(decl, f.resolve(decl, v.Type()))
	}
	prologue := f.out
	body := f.block(func() {
		for i, param := range paramsOf(sig) {
			p := place{object: params[i]}
			if p.kind == sliceKind && p.parts == nil && isReassigned(f.info, f.body, param) {
				p = f.declare(decl, param.Name(), p.goType)
				f.store(decl, p, load(place{object: params[i]}))
			}
			f.vars[param] = p
		}
		for i, v := range slices.Collect(sig.Results().Variables()) {
			if v.Name() != "" {
				f.vars[v] = f.declareZero(decl, v.Name(), f.results[i].goType)
				f.named = append(f.named, f.vars[v])
			}
		}
		f.stmts(decl.Body.List)
	})
	f.complete(decl, slices.Concat(f.tables, prologue, body))
}

func (f *funcLowerer) addResult(at positioned, t *goType) {
	if t.kind == scalarKind {
		f.results = append(f.results, result{goType: t})
		f.fn.Results = append(f.fn.Results, t.scalar)
		return
	}
	out := f.newObject(at, "result", t, 0, func(name string, t ir.Scalar, count int) *ir.Var {
		if count > 0 {
			return f.newParam(name, t, ir.Slice)
		}
		f.fn.Results = append(f.fn.Results, t)
		return f.declareLeaf(name, t, 0)
	})
	f.results = append(f.results, result{t, out})
}

// complete gives the function its body and its name, and adds it to the package.
func (f *funcLowerer) complete(decl *ast.FuncDecl, body []ir.Stmt) {
	name := "accel_"
	if f.in != f.own {
		name += f.in.pkg.Name() + "_"
	}
	name += decl.Name.Name
	for _, t := range f.typeArgs {
		name += "_" + t.suffix()
	}
	f.fn.Name, f.fn.Body = f.funcNames.unique(name), body
	f.markAccesses()
	switch bytes := f.fn.GroupBytes(); {
	case bytes.Shared > maxShared:
		f.refuse(decl, "the group's arrays come to %d bytes; make them fit in %d", bytes.Shared, maxShared)
	case bytes.PerItem > maxPerItem:
		f.refuse(decl, "the arrays with a row for each item come to %d bytes; make them fit in %d", bytes.PerItem, maxPerItem)
	}
	f.lowerer.out.Funcs = append(f.lowerer.out.Funcs, f.fn)
}

func (f *funcLowerer) returnStmt(s *ast.ReturnStmt) {
	if f.inPhase {
		f.refuse(s, "one item cannot return for the whole group; use continue")
	}
	values := f.values(s.Results)
	for i := len(values); i < len(f.named); i++ {
		values = append(values, load(f.named[i]))
	}
	var returned []*ir.Expr
	for i, r := range f.results {
		if r.out == nil {
			returned = append(returned, values[i].expr)
			continue
		}
		f.store(s, place{object: r.out}, values[i])
		for _, l := range r.out.leaves() {
			if l.Form == ir.Value {
				returned = append(returned, ir.ValueOf(l.Var))
			}
		}
	}
	f.finish(&ir.Return{Values: returned})
}
