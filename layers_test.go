package accel_test

import (
	"os"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/accel/accel/internal/testing/testenv"
)

const module = "github.com/accel/accel"

// layers gives each name in the manual's table of layers its row, from the top.
type layers map[string]int

func readLayers() layers {
	_, page, _ := strings.Cut(string(Must(os.ReadFile("docs/architecture.md"))), "## Layers")
	page, _, _ = strings.Cut(page, "\n## ")
	rows := layers{}
	for row, cell := range regexp.MustCompile("(?m)^\\| `([^|]*)` \\|").FindAllStringSubmatch(page, -1) {
		for name := range strings.SplitSeq(cell[1], "`, `") {
			rows[name] = row
		}
	}
	return rows
}

// nameOf returns the longest name that covers a package, or "" for none. The root's covers only the root.
func (l layers) nameOf(importPath string) string {
	if importPath == module {
		return "."
	}
	for name := strings.TrimPrefix(importPath, module+"/"); name != "."; name = path.Dir(name) {
		if _, ok := l[name]; ok {
			return name
		}
	}
	return ""
}

func goList(t *testing.T, args ...string) []string {
	output, err := exec.CommandContext(t.Context(), "go", append([]string{"list"}, args...)...).Output()
	OK(t, err)
	return strings.Split(strings.TrimSpace(string(output)), "\n")
}

// listEverywhere is goList for all the packages of accel and of the examples' modules.
func listEverywhere(t *testing.T, flags ...string) (lines []string) {
	for _, dir := range Modules(t) {
		lines = append(lines, goList(t, slices.Concat([]string{"-C", dir}, flags, []string{"./..."})...)...)
	}
	return lines
}

// imports returns a line for each package on each architecture: its path, and then those that it imports.
func imports(t *testing.T) (lines []string) {
	for _, architecture := range []string{"amd64", "arm64"} {
		t.Setenv("GOARCH", architecture)
		lines = append(lines, listEverywhere(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`)...)
	}
	return lines
}

func TestImportsPointDown(t *testing.T) {
	rows, unused := readLayers(), readLayers()
	for _, line := range imports(t) {
		paths := strings.Fields(line)
		name := rows.nameOf(paths[0])
		if name == "" {
			t.Errorf("%s is in no layer", paths[0])
		}
		delete(unused, name)
		for _, imported := range paths[1:] {
			if strings.HasPrefix(imported, module) && rows[rows.nameOf(imported)] < rows[name] {
				t.Errorf("%s imports %s, which is above it", paths[0], imported)
			}
		}
	}
	for name := range unused {
		t.Errorf("the manual lists %s, which has no package", name)
	}
}

func TestWhatOnlyTestsImportIsUnderTesting(t *testing.T) {
	const forTests = module + "/internal/testing/"
	const embedded = module + "/internal/compiler/frontend/portable/" // the front end reads their source
	used := map[string]bool{embedded + "math": true, embedded + "bits": true}
	for _, line := range imports(t) {
		if paths := strings.Fields(line); !strings.HasPrefix(paths[0], forTests) {
			for _, imported := range paths[1:] {
				used[imported] = true
			}
		}
	}
	for _, library := range strings.Fields(strings.Join(goList(t, "-f", `{{if ne .Name "main"}}{{.ImportPath}}{{end}}`, "./internal/..."), " ")) {
		if !used[library] && !strings.HasPrefix(library, forTests) {
			t.Errorf("only tests import %s", library)
		}
	}
}

func TestLibraryDependsOnlyOnXSys(t *testing.T) {
	for _, dependency := range goList(t, "-deps", "-f", "{{if not .Standard}}{{.ImportPath}}{{end}}", ".", "./tensor", "./optim", "./op", "./comm", "./safetensors", "./gguf") {
		otherBackend := strings.HasPrefix(dependency, module+"/backend/") && dependency != module+"/backend/cpu"
		if otherBackend || !strings.HasPrefix(dependency, module) && !strings.HasPrefix(dependency, "golang.org/x/sys/") {
			t.Errorf("the library links %s", dependency)
		}
	}
}

// With cgo off, go list fails on a package that needs it, but leaves out a single file in silence.
func TestNoPackageNeedsCgo(t *testing.T) {
	t.Setenv("CGO_ENABLED", "0")
	listEverywhere(t, "-deps")
	t.Setenv("CGO_ENABLED", "1")
	Equal(t, strings.Join(listEverywhere(t, "-f", `{{join .CgoFiles " "}}`), ""), "")
}
