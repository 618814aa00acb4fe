// Package frontend checks the kernels of a Go package, and lowers them to package ir.
package frontend

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/tools/go/packages"

	"github.com/accel/accel/internal/compiler/ir"
)

const (
	kernelPath = "github.com/accel/accel/kernel"
	dtypePath  = "github.com/accel/accel/dtype"
)

// Output describes the file that will be generated from the IR.
type Output struct {
	File string // its name in the package's directory; what it holds now is ignored

	// Names returns those that it declares for a kernel, which the package must leave free.
	Names func(kernel string) []string
}

// Lower returns the kernels of the package in dir. Its error gives the position of the first thing that a kernel may not do.
func Lower(dir string, output Output) (*ir.Package, error) {
	pkg, err := load(dir, output.File)
	if err != nil {
		return nil, err
	}
	return lowerPackage(pkg, output)
}

// load type-checks the package without its generated file. Type errors are left
// for the lowering to judge, since other code may use names not yet generated.
func load(dir, generatedFile string) (*packages.Package, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(dir); err != nil {
		return nil, err
	}
	config := &packages.Config{
		Dir: dir,
		Mode: packages.NeedName | packages.NeedImports | packages.NeedTypes |
			packages.NeedSyntax | packages.NeedTypesInfo | packages.NeedTypesSizes,
	}
	output := filepath.Join(dir, generatedFile)
	if _, err := os.Stat(output); err == nil {
		config.Overlay = map[string][]byte{output: []byte("//go:build ignore\n\npackage ignored\n")}
	}
	config.ParseFile = func(fset *token.FileSet, name string, src []byte) (*ast.File, error) {
		return parser.ParseFile(fset, name, src, parser.ParseComments|parser.SkipObjectResolution)
	}
	loaded, err := packages.Load(config, ".")
	if err != nil {
		return nil, fmt.Errorf("loading %s: %w", dir, err)
	}
	if len(loaded) != 1 {
		return nil, fmt.Errorf("%s is not a package of a Go module", dir)
	}
	pkg := loaded[0]
	if i := slices.IndexFunc(pkg.Errors, func(e packages.Error) bool {
		return e.Kind == packages.ParseError || len(pkg.Syntax) == 0
	}); i >= 0 {
		return nil, pkg.Errors[i]
	}
	return pkg, nil
}
