package api

import (
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/packages"
	"golang.org/x/tools/txtar"

	. "github.com/accel/accel/internal/testing/testenv"
)

const (
	module       = "github.com/accel/accel"
	packagesFile = "packages.txt"
)

var update = flag.Bool("update", false, "add what is new to the listings")

var private = regexp.MustCompile(`^/(api|bench|cmd|docs|examples)(/|$)|/internal(/|$)`)

// load returns the module's packages and all that they import, by path.
var load = sync.OnceValue(func() map[string]*packages.Package {
	mode := packages.NeedName | packages.NeedTypes | packages.NeedImports | packages.NeedDeps | packages.NeedExportFile
	all := map[string]*packages.Package{}
	for p := range packages.Postorder(Must(packages.Load(&packages.Config{Mode: mode}, module+"/..."))) {
		all[p.PkgPath] = p
	}
	return all
})

func current() (public []*types.Package) {
	for _, path := range slices.Sorted(maps.Keys(load())) {
		if inside, ok := strings.CutPrefix(path, module); ok && !private.MatchString(inside) {
			public = append(public, load()[path].Types)
		}
	}
	return public
}

func archive(pkgs []*types.Package) string {
	a := &txtar.Archive{Comment: []byte("The exported API. A blank field stands for the unexported ones.\n\n")}
	for _, pkg := range pkgs {
		a.Files = append(a.Files, txtar.File{Name: pkg.Path(), Data: []byte(strings.TrimSpace(listing(pkg)) + "\n\n")})
	}
	return string(txtar.Format(a))
}

// reader type-checks the packages of a listing.
type reader struct {
	sources map[string][]byte
	checked map[string]*types.Package
}

func (r *reader) Import(path string) (*types.Package, error) {
	switch {
	case r.checked[path] != nil:
		return r.checked[path], nil
	case r.sources[path] != nil:
	case strings.HasPrefix(path, module) || load()[path] == nil:
		return nil, fmt.Errorf("the API mentions %s, which is not public", path)
	default:
		return load()[path].Types, nil
	}
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, path, r.sources[path], 0)
	if err != nil {
		return nil, err
	}
	for _, decl := range file.Decls {
		if f, ok := decl.(*ast.FuncDecl); ok {
			f.Body = &ast.BlockStmt{} // which a generic function must have
		}
	}
	r.checked[path], err = (&types.Config{Importer: r, IgnoreFuncBodies: true}).Check(path, files, []*ast.File{file}, nil)
	return r.checked[path], err
}

// breaks returns the changes since a listing that could break a program written against it.
func breaks(t *testing.T, listed string) (messages []string) {
	r := &reader{map[string][]byte{}, map[string]*types.Package{}}
	for _, f := range txtar.Parse([]byte(listed)).Files {
		r.sources[f.Name] = f.Data
	}
	old := &apidiff.Module{Path: module}
	for path := range r.sources {
		pkg, err := r.Import(path)
		OK(t, err)
		old.Packages = append(old.Packages, pkg)
	}
	for _, change := range apidiff.ModuleChanges(old, &apidiff.Module{Path: module, Packages: current()}).Changes {
		if !change.Compatible && !changesOnlyConstraints(change.Message) {
			messages = append(messages, change.Message)
		}
	}
	return append(messages, unmet(old.Packages, current())...)
}

// keepCurrent requires a file to hold the text, or with -update writes it there.
func keepCurrent(t *testing.T, file, text string) {
	if *update {
		OK(t, os.WriteFile(file, []byte(text), 0o666))
	} else if string(Must(os.ReadFile(file))) != text {
		t.Errorf("%s lacks what has been added; run this test with -update", file)
	}
}

func TestPackagesKeepTheirPromises(t *testing.T) {
	DependOnTheTree(t)
	if broken := breaks(t, string(Must(os.ReadFile(packagesFile)))); len(broken) > 0 {
		t.Fatalf("these changes would break programs:\n%s", strings.Join(broken, "\n"))
	}
	keepCurrent(t, packagesFile, archive(current()))
}

func TestBreakingChangesAreNoticed(t *testing.T) {
	now := archive(current())
	if broken := breaks(t, now); len(broken) > 0 {
		t.Fatalf("the API differs from its own listing: %v", broken)
	}
	for _, c := range []struct{ is, was, want string }{
		{"func NewEvent(", "func NewerEvent(", "NewerEvent: removed"},
		{"func (*Buffer) Size() int", "func (*Buffer) Size() int64", "(*Buffer).Size: changed"},
		{"\tTiming bool", "\tTimed bool", "EventOptions.Timed: removed"},
		{"\tInit() error\n", "", "Backend.Init: added"},
		{"const Current = -1", "const Current = -2", "Current: value changed"},
		{"func AtomicMax[T int32 |", "func AtomicMax[T uint8 | int32 |", "AtomicMax takes uint8"},
		{"func Value[T dtype.AnyElement |", "func Value[T dtype.AnyElement | uint |", "Value takes uint"},
		{"func ValueOf[T dtype.AnyElement](", "func ValueOf[T dtype.Element](n int, ", "ValueOf: changed"},
		{`json:"major"`, `json:"generation"`, `Capability.Major has the key "generation"`},
	} {
		if broken := breaks(t, strings.Replace(now, c.is, c.was, 1)); len(broken) != 1 || !strings.Contains(broken[0], c.want) {
			t.Errorf("from %q to %q gave %q, want %q", c.was, c.is, broken, c.want)
		}
	}
}

// Each case makes the listing narrower than the API, as if the API had since been widened.
func TestWidenedConstraintsAreNoticed(t *testing.T) {
	now := archive(current())
	for _, c := range []struct {
		is, was string
		want    []string // the constraints that are refused
	}{
		{"\tint64 | int32 | uint8\n", "\tint64 | int32\n", []string{"kernel.AnyInteger", "kernel.AnyNumber", "kernel.Integer", "kernel.Number"}},
		{" | uint8 | bool\n", " | uint8\n", []string{"dtype.AnyElement", "dtype.Element"}},
		{"\tFloat | dtype.Float16 | dtype.BFloat16\n", "\tFloat | dtype.Float16\n", []string{"kernel.StoredFloat"}},
		{"\tfloat32 | float64\n", "\tfloat64 | float32\n", nil},
		{"func AtomicMax[T int32 | int64 | Float]", "func AtomicMax[T int32]", []string{"kernel.AtomicMax"}},
		{"func AtomicMin[T int32 | int64 | Float]", "func AtomicMin[T int32 | int64]", nil},
	} {
		if !strings.Contains(now, c.is) {
			t.Fatalf("the listing lacks %q", c.is)
		}
		var refused []string
		for _, message := range breaks(t, strings.Replace(now, c.is, c.was, 1)) {
			fact := strings.TrimPrefix(message, "no longer true: "+module+"/")
			name, _, _ := strings.Cut(fact, " takes exactly ")
			refused = append(refused, name)
		}
		slices.Sort(refused)
		if !slices.Equal(refused, c.want) {
			t.Errorf("from %q to %q refused %q, want %q", c.was, c.is, refused, c.want)
		}
	}
}
