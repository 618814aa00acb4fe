package api

import (
	"fmt"
	"go/types"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// printer writes a package's exported names as Go declarations with no bodies, which apidiff can read back.
type printer struct {
	strings.Builder
	pkg     *types.Package
	imports map[string]bool
}

func listing(pkg *types.Package) string {
	p := &printer{pkg: pkg, imports: map[string]bool{}}
	for _, name := range pkg.Scope().Names() {
		if object := pkg.Scope().Lookup(name); object.Exported() {
			p.object(object)
		}
	}
	head := fmt.Sprintf("package %s\n\n", pkg.Name())
	for _, path := range slices.Sorted(maps.Keys(p.imports)) {
		head += fmt.Sprintf("import %q\n", path)
	}
	return strings.TrimSpace(head) + "\n\n" + p.String()
}

func (p *printer) qualify(pkg *types.Package) string {
	if pkg == p.pkg {
		return ""
	}
	p.imports[pkg.Path()] = true
	return pkg.Name()
}

// madeUpName is what the compiler calls a result that has no name, in a function that ranges over another.
var madeUpName = regexp.MustCompile(`#rv\d+ `)

func (p *printer) typeOf(t types.Type) string {
	return madeUpName.ReplaceAllString(types.TypeString(t, p.qualify), "")
}

func (p *printer) signature(f *types.Func) string {
	return f.Name() + strings.TrimPrefix(p.typeOf(f.Type()), "func")
}

func (p *printer) object(object types.Object) {
	switch o := object.(type) {
	case *types.Const:
		if basic, ok := o.Type().(*types.Basic); ok && basic.Info()&types.IsUntyped != 0 {
			fmt.Fprintf(p, "const %s = %s\n", o.Name(), o.Val().ExactString())
		} else {
			fmt.Fprintf(p, "const %s %s = %s\n", o.Name(), p.typeOf(o.Type()), o.Val().ExactString())
		}
	case *types.TypeName:
		if named, ok := o.Type().(*types.Named); ok {
			p.named(named)
			return
		}
		fmt.Fprintln(p, types.ObjectString(o, p.qualify))
	case *types.Func:
		fmt.Fprintln(p, "func", p.signature(o))
	default:
		fmt.Fprintln(p, types.ObjectString(o, p.qualify))
	}
}

func (p *printer) named(t *types.Named) {
	fmt.Fprintf(p, "type %s ", p.typeOf(t))
	switch u := t.Underlying().(type) {
	case *types.Struct:
		p.fields(u)
	case *types.Interface:
		p.methods(u)
		return
	default:
		fmt.Fprintln(p, p.typeOf(u))
	}
	onValues := types.NewMethodSet(t)
	for selection := range types.NewMethodSet(types.NewPointer(t)).Methods() {
		method := selection.Obj().(*types.Func)
		receiver := t.Obj().Name()
		isPromoted := len(selection.Index()) > 1 && t.Underlying().(*types.Struct).Field(selection.Index()[0]).Exported()
		if onValues.Lookup(method.Pkg(), method.Name()) == nil {
			receiver = "*" + receiver
		}
		if method.Exported() && !isPromoted {
			fmt.Fprintf(p, "func (%s) %s\n", receiver, p.signature(method))
		}
	}
}

// fields stands in for the unexported ones with a blank that is as comparable as they are.
func (p *printer) fields(s *types.Struct) {
	fmt.Fprintln(p, "struct {")
	hidden := ""
	for i := range s.NumFields() {
		f := s.Field(i)
		tag := ""
		if s.Tag(i) != "" {
			tag = " `" + s.Tag(i) + "`"
		}
		switch {
		case !f.Exported() && !types.Comparable(f.Type()):
			hidden = "\t_ func()\n"
		case !f.Exported() && hidden == "":
			hidden = "\t_ int\n"
		case !f.Exported():
		case f.Embedded():
			fmt.Fprintf(p, "\t%s%s\n", p.typeOf(f.Type()), tag)
		default:
			fmt.Fprintf(p, "\t%s %s%s\n", f.Name(), p.typeOf(f.Type()), tag)
		}
	}
	fmt.Fprintln(p, hidden+"}")
}

func (p *printer) methods(i *types.Interface) {
	fmt.Fprintln(p, "interface {")
	for embedded := range i.EmbeddedTypes() {
		fmt.Fprintf(p, "\t%s\n", p.typeOf(embedded))
	}
	sealed := ""
	for method := range i.ExplicitMethods() {
		if method.Exported() {
			fmt.Fprintf(p, "\t%s\n", p.signature(method))
		} else {
			sealed = "\tsealed()\n"
		}
	}
	fmt.Fprintln(p, sealed+"}")
}
