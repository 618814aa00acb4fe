package accel_test

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strconv"
	"strings"
	"testing"

	. "github.com/accel/accel/internal/testing/testenv"
)

// sourceOf returns the text of the files that match a pattern, in the folders whose import paths end with pkg.
func sourceOf(t *testing.T, pkg, pattern string) string {
	var text strings.Builder
	OK(t, fs.WalkDir(os.DirFS("."), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		case Must(path.Match(pattern, entry.Name())) && strings.HasSuffix(path.Join(module, path.Dir(name)), "/"+pkg):
			text.Write(Must(os.ReadFile(name)))
		}
		return nil
	}))
	return text.String()
}

func TestEachPitfallNamesTestsThatExist(t *testing.T) {
	subtests := sourceOf(t, "drivertest", "*.go") + sourceOf(t, "backendtest", "*.go")
	sources := map[string]string{}
	exists := func(name string) bool {
		if strings.HasSuffix(name, ".txtar") {
			return ErrorOf(os.Stat("cmd/accel/testdata/"+name)) == nil
		}
		pkg, test, _ := strings.Cut(name, ".")
		test, subtest, hasSubtest := strings.Cut(test, "/")
		if sources[pkg] == "" {
			sources[pkg] = sourceOf(t, pkg, "*_test.go")
		}
		return strings.Contains(sources[pkg], "\nfunc "+test+"(t *testing.T)") && (!hasSubtest || strings.Contains(subtests, strconv.Quote(subtest)))
	}

	rows := 0
	for _, row := range regexp.MustCompile(`(?m)^\|.*\| (.*) \|$`).FindAllStringSubmatch(string(Must(os.ReadFile("docs/pitfalls.md"))), -1) {
		if row[1] == "Test" || row[1] == "---" {
			continue
		}
		rows++
		for name := range strings.SplitSeq(row[1], ", ") {
			if !exists(strings.Trim(name, "`")) {
				t.Errorf("there is no test %s", name)
			}
		}
	}
	Equal(t, rows, 36)
}
