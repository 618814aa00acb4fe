// Package testenv has what the module's tests share.
package testenv

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
)

var declaresAccel = regexp.MustCompile(`(?m)^module github\.com/accel/accel\s*$`)

// root is found before any test can leave its package's directory.
var root = func() string {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if text, _ := os.ReadFile(filepath.Join(dir, "go.mod")); declaresAccel.Match(text) {
			break
		}
	}
	return dir
}()

// Root returns the directory of accel's own module, also to a test in an example's.
func Root() string { return root }

// SeedProperties fixes the seed of property tests, unless the command line gives one. Call it
// from TestMain.
func SeedProperties() {
	for name, value := range map[string]string{"rapid.seed": "20260101", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
}
