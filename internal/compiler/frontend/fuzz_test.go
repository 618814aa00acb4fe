package frontend

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"
	"testing"
)

func FuzzDirective(f *testing.F) {
	for _, text := range []string{"elementwise", "elementwise uniform=a,b wide=W", "group size=256\twide=A,B", "group size=257", "group", " group"} {
		f.Add(text)
	}
	l := &lowerer{fset: token.NewFileSet(), own: &source{pkg: types.NewPackage("user", "user")}}
	f.Fuzz(func(t *testing.T, text string) {
		defer func() {
			if r := recover(); r != nil {
				if _, isRefusal := r.(refusal); !isRefusal {
					panic(r)
				}
			}
		}()
		d := l.directiveOf(&ast.FuncDecl{Doc: &ast.CommentGroup{List: []*ast.Comment{{Text: "// Text."}, {Text: "//accel:" + text}}}})
		isGroup := strings.HasPrefix(text, "group")
		if isGroup != (d.groupSize > 0) || d.groupSize > maxGroupSize || isGroup && d.uniform != nil ||
			slices.ContainsFunc(slices.Concat(d.uniform, d.wide), func(name string) bool { return strings.ContainsAny(name, ", \t") }) {
			t.Fatalf("%q gives %+v", text, d)
		}
	})
}
