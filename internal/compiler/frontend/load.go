// Package frontend checks the kernels of a Go package, and lowers them to package ir.
//
// The IR has only scalars and flat arrays of them, so every other value is taken apart: see [object]. A slice or a
// pointer is an offset into memory that is known here, and a helper is lowered once for each arrangement of memory that it
// is given.
package frontend

import (
	"embed"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"

	"github.com/accel/accel/internal/compiler/ir"
)

const (
	accelPath  = "github.com/accel/accel"
	kernelPath = accelPath + "/kernel"
	dtypePath  = accelPath + "/dtype"
)

// Output describes the file that will be generated from the IR.
type Output struct {
	File string // its name in the package's directory; what it holds now is ignored

	// Names returns those that it declares for a kernel, which the package must leave free.
	Names func(kernel string) []string

	NoSites bool // its faults are to name no file and line
}

// Lower returns the kernels of the package in dir. Its error gives the position of the first thing in each that a kernel may not do.
func Lower(dir string, output Output) (*ir.Package, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(dir); err != nil {
		return nil, err
	}
	l := newLowerer(dir, output)
	l.own, err = l.load(".")
	if err != nil {
		return nil, err
	}
	return l.lowerPackage()
}

// source is a package whose functions can be lowered.
type source struct {
	pkg        *types.Package
	info       *types.Info
	files      []*ast.File
	typeErrors []types.Error
	funcs      map[string]*ast.FuncDecl // by [funcKey]

	// isBuiltIn is true of the standard library and of accel's. Their faults name the line that called them.
	isBuiltIn bool
}

func newSource(pkg *types.Package, info *types.Info, files []*ast.File) *source {
	s := &source{pkg: pkg, info: info, files: files, funcs: map[string]*ast.FuncDecl{}}
	for _, decl := range s.funcDecls() {
		if fn, ok := info.Defs[decl.Name].(*types.Func); ok {
			s.funcs[funcKey(fn)] = decl
		}
	}
	return s
}

func (s *source) funcDecls() (decls []*ast.FuncDecl) {
	for _, file := range s.files {
		for _, decl := range file.Decls {
			if fn, ok := decl.(*ast.FuncDecl); ok {
				decls = append(decls, fn)
			}
		}
	}
	return decls
}

// funcKey names a function or a method within its package. Each package is checked by itself, so their objects differ.
func funcKey(fn *types.Func) string {
	receiver := fn.Signature().Recv()
	if receiver == nil {
		return fn.Name()
	}
	t := types.Unalias(receiver.Type())
	if pointer, ok := t.(*types.Pointer); ok {
		t = types.Unalias(pointer.Elem())
	}
	if named, ok := t.(*types.Named); ok {
		return named.Obj().Name() + "." + fn.Name()
	}
	return "." + fn.Name()
}

const parserMode = parser.ParseComments | parser.SkipObjectResolution

// load type-checks a package, without the generated file of the kernels' own. Type errors are left for the lowering to
// judge, since other code may use names not yet generated.
func (l *lowerer) load(pattern string) (*source, error) {
	config := &packages.Config{
		Dir: l.dir, Fset: l.fset,
		Mode: packages.NeedName | packages.NeedImports | packages.NeedTypes | packages.NeedModule |
			packages.NeedSyntax | packages.NeedTypesInfo | packages.NeedTypesSizes,
		ParseFile: func(fset *token.FileSet, name string, src []byte) (*ast.File, error) {
			return parser.ParseFile(fset, name, src, parserMode)
		},
	}
	output := filepath.Join(l.dir, l.output.File)
	if _, err := os.Stat(output); err == nil && pattern == "." {
		config.Overlay = map[string][]byte{output: []byte("//go:build ignore\n\npackage ignored\n")}
	}
	loaded, err := packages.Load(config, pattern)
	if err != nil {
		return nil, fmt.Errorf("loading %s in %s: %w", pattern, l.dir, err)
	}
	if len(loaded) != 1 {
		return nil, l.explainLoad(pattern)
	}
	pkg := loaded[0]
	if i := slices.IndexFunc(pkg.Errors, func(e packages.Error) bool {
		return e.Kind == packages.ParseError || len(pkg.Syntax) == 0
	}); i >= 0 {
		return nil, pkg.Errors[i]
	}
	s := newSource(pkg.Types, pkg.TypesInfo, pkg.Syntax)
	s.typeErrors = pkg.TypeErrors
	s.isBuiltIn = pattern != "." && (pkg.Module == nil || pkg.PkgPath == kernelPath)
	return s, nil
}

// explainLoad says why no package was found. Package packages drops the go command's error when it asks for types.
func (l *lowerer) explainLoad(pattern string) error {
	if _, err := packages.Load(&packages.Config{Dir: l.dir, Mode: packages.NeedName}, pattern); err != nil {
		return fmt.Errorf("loading %s in %s: %w", pattern, l.dir, err)
	}
	return fmt.Errorf("%s is not a package of a Go module", l.dir)
}

// checkImports refuses code that uses a package that could not be imported. The type checker reports only the import.
func (l *lowerer) checkImports(in *source, code ast.Node) {
	for n := range ast.Preorder(code) {
		name, _ := n.(*ast.Ident)
		imported, ok := in.info.Uses[name].(*types.PkgName)
		if !ok {
			continue
		}
		path := imported.Imported().Path()
		if slices.ContainsFunc(in.typeErrors, func(e types.Error) bool { return strings.HasPrefix(e.Msg, "could not import "+path+" ") }) {
			l.refuse(name, "package %s could not be imported; add it with go get, or see what go build %[1]s says", path)
		}
	}
}

// sourceOf loads a package when a kernel first needs it.
func (l *lowerer) sourceOf(at positioned, pkg *types.Package) *source {
	path := pkg.Path()
	if path == l.own.pkg.Path() {
		return l.own
	}
	if l.sources[path] == nil {
		var err error
		if file := portableFiles[path]; file != "" {
			l.sources[path], err = l.loadPortable(file, pkg)
		} else {
			l.sources[path], err = l.load(path)
		}
		if err != nil {
			l.refuse(at, "%v", err)
		}
	}
	return l.sources[path]
}

// Go's own forms of these packages use assembly and tables. Kernels get forms that suit every device.
var (
	//go:embed portable/math/math.go portable/bits/bits.go
	portable      embed.FS
	portableFiles = map[string]string{"math": "portable/math/math.go", "math/bits": "portable/bits/bits.go"}
)

// loadPortable checks a file that stands in for a standard package, and imports at most that.
func (l *lowerer) loadPortable(name string, standard *types.Package) (*source, error) {
	text, err := portable.ReadFile(name)
	if err != nil {
		return nil, err
	}
	file, err := parser.ParseFile(l.fset, name, text, parserMode)
	if err != nil {
		return nil, err
	}
	info := &types.Info{
		Types: map[ast.Expr]types.TypeAndValue{}, Instances: map[*ast.Ident]types.Instance{},
		Defs: map[*ast.Ident]types.Object{}, Uses: map[*ast.Ident]types.Object{},
	}
	config := types.Config{Importer: onlyImport{standard}}
	pkg, err := config.Check(name, l.fset, []*ast.File{file}, info)
	s := newSource(pkg, info, []*ast.File{file})
	s.isBuiltIn = true
	l.sources[name] = s // for its calls of itself
	return s, err
}

type onlyImport struct{ pkg *types.Package }

func (o onlyImport) Import(string) (*types.Package, error) { return o.pkg, nil }
