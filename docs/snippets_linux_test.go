package docs

import (
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/accel/accel/internal/testing/testenv"
)

const getTool = "go get -tool " + module + "/cmd/accel"

var marker = regexp.MustCompile(`(?m)^\t*// from (\S+ \d+)$`)

// fill replaces each line of a program such as "// from graphs.md 1" with that block, which it takes out of the map.
func fill(t *testing.T, program string, unused map[string]string) string {
	return marker.ReplaceAllStringFunc(program, func(line string) string {
		name := marker.FindStringSubmatch(line)[1]
		block, ok := unused[name]
		if !ok {
			t.Fatalf("there is no block %s", name)
		}
		delete(unused, name)
		return withChecks(block)
	})
}

// withChecks adds the checks that the manual leaves out, after each statement that sets err.
func withChecks(block string) string {
	const head = "package p; func _() {\n"
	file, err := parser.ParseFile(token.NewFileSet(), "", head+block+"}", 0)
	if err != nil { // it has declarations
		return block
	}
	for _, s := range slices.Backward(file.Decls[0].(*ast.FuncDecl).Body.List) {
		if set, ok := s.(*ast.AssignStmt); ok {
			if last, ok := set.Lhs[len(set.Lhs)-1].(*ast.Ident); ok && last.Name == "err" {
				end := int(s.End()-file.FileStart) - len(head)
				block = block[:end] + "; check(err)" + block[end:]
			}
		}
	}
	return block
}

func (m *machine) snippets(t *testing.T) {
	unused := blocks("go")
	delete(unused, "README.md 2") // the installation has run it
	Contains(t, read("kernels.md"), getTool)

	// The one block that has both an import and statements.
	imports, statements, _ := strings.Cut(unused["collectives.md 1"], "\n\n")
	unused["collectives.md 0"], unused["collectives.md 1"] = imports, statements
	program := fill(t, read("testdata/snippets.go.txt"), unused)
	if len(unused) > 0 || len(blocks("c")) != 1 {
		t.Errorf("no test runs %q, or some C", slices.Sorted(maps.Keys(unused)))
	}
	write(t, filepath.Join(m.project, "snippets", "main.go"), program)
	write(t, filepath.Join(m.project, "host.h"), blocks("c")["kernels.md 1"])
	m.run(t, m.project, getTool+` && go get ./snippets && go generate ./snippets && cp "$CHECKOUT/examples/serve/model.safetensors" .`)
	m.run(t, m.project, `cp "$CHECKOUT/gguf/testdata/python.gguf" model.gguf`)
	Contains(t, m.run(t, m.project, "go run ./snippets"), "every snippet has run")

	// These need PyTorch and a GPU to run.
	for _, block := range blocks("python") {
		write(t, filepath.Join(m.project, "snippet.py"), block)
		m.run(t, m.project, "python3 -m ast snippet.py")
	}
}
