package style

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/accel/accel/internal/testing/testenv"
)

// frozen is a fixture: source that the first release's generator was run on.
const frozen = "internal/testing/released/v1"

func TestInitStatementsServeTheirConditions(t *testing.T) {
	report(t, unrelatedInits, "the condition does not test this statement; give it a line of its own")
}

func TestSelectIsOnlyForKernels(t *testing.T) {
	report(t, hostSelects, "kernel.Select is for kernels and their helpers; write an if")
}

func TestChecksFindWhatTheyShould(t *testing.T) {
	const source = `package p

func inits() {
	if err := f(); err != nil {}
	if s.n++; s.n > 3 {}
	if x := f(); a {} else if x {}
	switch x := f(); { case x > 0: }
	switch x := f(); y := x.(type) {}
	if s.n++; s.m > 3 {}    // init
	if f(); a {}            // init
	if x := f(); s.x {}     // init
	switch c <- 1; a {}     // init
	switch x = 1; y.(type) {} // init
}

//accel:elementwise
func Kernel(x int) int { return helper[int](kernel.Select(a, x, 0)) + row{}.at(x) }

func (row) at(x int) int { return kernel.Select(a, x, 0) }

func (row) hostAt(x int) int { return kernel.Select(a, x, 0) } // select

func helper[T any](x T) T { return kernel.Select(a, x, x) }

func host() int { return kernel.Select[int](a, Kernel(1), 0) } // select

var global = kernel.Select(a, 1, 0) // select
`
	positions := token.NewFileSet()
	file, err := parser.ParseFile(positions, "p.go", source, parser.ParseComments)
	if err != nil {
		t.Fatal(err)
	}
	for mark, find := range map[string]check{"// init": unrelatedInits, "// select": hostSelects} {
		var got, want []int
		for _, node := range find([]*ast.File{file}) {
			got = append(got, positions.Position(node.Pos()).Line)
		}
		for i, line := range strings.Split(source, "\n") {
			if strings.HasSuffix(line, mark) {
				want = append(want, i+1)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("found lines %v, want those marked %q: %v", got, mark, want)
		}
	}
}

// A check returns what it objects to in the files of one directory.
type check func(files []*ast.File) []ast.Node

func report(t *testing.T, find check, advice string) {
	positions := token.NewFileSet()
	directories := parseModule(t, positions)
	for _, directory := range slices.Sorted(maps.Keys(directories)) {
		for _, node := range find(directories[directory]) {
			t.Errorf("%s: %s", positions.Position(node.Pos()), advice)
		}
	}
}

// parseModule returns the hand-written files of each directory, whatever their build constraints.
func parseModule(t *testing.T, positions *token.FileSet) map[string][]*ast.File {
	t.Chdir(testenv.Root())
	directories := map[string][]*ast.File{}
	err := filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		name := entry.Name()
		hidden := path != "." && strings.HasPrefix(name, ".")
		if entry.IsDir() && (hidden || name == "testdata" || filepath.ToSlash(path) == frozen) {
			return filepath.SkipDir
		}
		if filepath.Ext(name) != ".go" {
			return nil
		}
		file, err := parser.ParseFile(positions, path, nil, parser.ParseComments|parser.SkipObjectResolution)
		if err == nil && !ast.IsGenerated(file) {
			directory := filepath.Dir(path)
			directories[directory] = append(directories[directory], file)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	if len(directories["kernel"]) == 0 {
		t.Fatal("the walk missed the module's files")
	}
	return directories
}

// unrelatedInits finds the init statements that assign to nothing that their conditions mention.
func unrelatedInits(files []*ast.File) (found []ast.Node) {
	for _, file := range files {
		for node := range ast.Preorder(file) {
			init, conditions := header(node)
			if init != nil && !mentions(conditions, assigned(init)) {
				found = append(found, init)
			}
		}
	}
	return found
}

// header returns the init statement of an if or a switch, and all that it tests.
func header(node ast.Node) (init ast.Stmt, conditions []ast.Node) {
	switch s := node.(type) {
	case *ast.IfStmt:
		_, later := header(s.Else)
		return s.Init, append(later, s.Cond)
	case *ast.SwitchStmt:
		if s.Tag != nil {
			conditions = append(conditions, s.Tag)
		}
		for _, clause := range s.Body.List {
			for _, value := range clause.(*ast.CaseClause).List {
				conditions = append(conditions, value)
			}
		}
		return s.Init, conditions
	case *ast.TypeSwitchStmt:
		return s.Init, []ast.Node{s.Assign}
	}
	return nil, nil
}

func assigned(s ast.Stmt) (operands []string) {
	switch s := s.(type) {
	case *ast.AssignStmt:
		for _, target := range s.Lhs {
			operands = append(operands, types.ExprString(target))
		}
	case *ast.IncDecStmt:
		operands = append(operands, types.ExprString(s.X))
	}
	return operands
}

func mentions(conditions []ast.Node, operands []string) bool {
	found := false
	fields := map[ast.Expr]bool{} // the x of s.x is not the variable x
	for _, condition := range conditions {
		for node := range ast.Preorder(condition) {
			if selector, ok := node.(*ast.SelectorExpr); ok {
				fields[selector.Sel] = true
			}
			if e, ok := node.(ast.Expr); ok && !fields[e] && slices.Contains(operands, types.ExprString(e)) {
				found = true
			}
		}
	}
	return found
}

// hostSelects finds kernel.Select outside kernels and the functions that those reach.
func hostSelects(files []*ast.File) (found []ast.Node) {
	exempt := kernelCode(files)
	for _, file := range files {
		for _, declaration := range file.Decls {
			if exempt[declaration] {
				continue
			}
			for node := range ast.Preorder(declaration) {
				if selector, ok := node.(*ast.SelectorExpr); ok && types.ExprString(selector) == "kernel.Select" {
					found = append(found, selector)
				}
			}
		}
	}
	return found
}

// kernelCode returns the functions that have a kernel's directive, and those that they name, at any depth.
func kernelCode(files []*ast.File) map[ast.Decl]bool {
	functions := map[string][]*ast.FuncDecl{} // methods too, of which several may have one name
	var pending []*ast.FuncDecl
	for _, file := range files {
		for _, declaration := range file.Decls {
			function, ok := declaration.(*ast.FuncDecl)
			if !ok {
				continue
			}
			functions[function.Name.Name] = append(functions[function.Name.Name], function)
			if function.Doc != nil && slices.ContainsFunc(function.Doc.List, isDirective) {
				pending = append(pending, function)
			}
		}
	}

	reached := map[ast.Decl]bool{}
	for len(pending) > 0 {
		function := pending[0]
		pending = pending[1:]
		if reached[function] {
			continue
		}
		reached[function] = true
		for node := range ast.Preorder(function) {
			if name, ok := node.(*ast.Ident); ok {
				pending = append(pending, functions[name.Name]...)
			}
		}
	}
	return reached
}

func isDirective(comment *ast.Comment) bool { return strings.HasPrefix(comment.Text, "//accel:") }
