package accel_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	. "github.com/accel/accel/internal/testing/testenv"
)

const module = "github.com/accel/accel"

// layers lists the packages from the top; one may import only its own layer and those below.
var layers = [][]string{
	{"/api", "/docs", "/internal/testing/released/", "/cmd/", "/examples/", "/cmd/accel/internal/bench", "/internal/memtools/report", "/internal/memtools/view", "/internal/testing/opcases", "/internal/testing/backendtest", "/internal/testing/commtest", "/internal/dist/launch"},
	{"/backend/all"},
	{"/driver/drivertest"},
	{"/comm", "/comm/", "/memprofile", "/metrics", "/op", "/optim", "/safetensors"},
	{"/tensor"},
	{"/internal/core/apierror"},
	{""},
	{"/backend/", "/driver/hostkernel"},
	{"/internal/"},
	{"/driver", "/snapshot"},
	{"/internal/base/atomicfile", "/internal/compiler/emit/c", "/internal/compiler/ir", "/internal/memtools/pickle"},
	{"/kernel", "/dtype", "/internal/base/numeric"},
}

func layerOf(path string) int {
	path = strings.TrimPrefix(path, module)
	if exact := slices.IndexFunc(layers, func(layer []string) bool { return slices.Contains(layer, path) }); exact >= 0 {
		return exact
	}
	return slices.IndexFunc(layers, func(layer []string) bool {
		return slices.ContainsFunc(layer, func(name string) bool {
			return strings.HasSuffix(name, "/") && strings.HasPrefix(path, name)
		})
	})
}

func goList(t *testing.T, args ...string) []string {
	output, err := exec.CommandContext(t.Context(), "go", append([]string{"list"}, args...)...).Output()
	OK(t, err)
	return strings.Split(strings.TrimSpace(string(output)), "\n")
}

func TestImportsPointDown(t *testing.T) {
	for _, line := range goList(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...") {
		paths := strings.Fields(line)
		if layerOf(paths[0]) < 0 {
			t.Errorf("%s is in no layer", paths[0])
		}
		for _, imported := range paths[1:] {
			if strings.HasPrefix(imported, module) && layerOf(imported) < layerOf(paths[0]) {
				t.Errorf("%s imports %s, which is above it", paths[0], imported)
			}
		}
	}
}

func TestLibraryDependsOnlyOnXSys(t *testing.T) {
	for _, path := range goList(t, "-deps", "-f", "{{if not .Standard}}{{.ImportPath}}{{end}}", ".", "./tensor", "./optim", "./op", "./comm", "./safetensors") {
		otherBackend := strings.HasPrefix(path, module+"/backend/") && path != module+"/backend/cpu"
		if otherBackend || !strings.HasPrefix(path, module) && !strings.HasPrefix(path, "golang.org/x/sys/") {
			t.Errorf("the library links %s", path)
		}
	}
}

// With cgo off, go list fails on a package that needs it, but leaves out a single file in silence.
func TestNoPackageNeedsCgo(t *testing.T) {
	t.Setenv("CGO_ENABLED", "0")
	goList(t, "-deps", "./...")
	t.Setenv("CGO_ENABLED", "1")
	Equal(t, strings.Join(goList(t, "-f", `{{join .CgoFiles " "}}`, "./..."), ""), "")
}
