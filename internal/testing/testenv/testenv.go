// Package testenv has what the module's tests share.
package testenv

import (
	"flag"
	"os"
	"path/filepath"
)

// root is found before any test can leave its package's directory.
var root = func() string {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return dir
}()

// Root returns the module's directory.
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
