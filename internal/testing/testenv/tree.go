package testenv

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

// DependOnTheTree is for a test that reads the project through other programs. Go reuses a test's result unless a
// file that the test itself has looked at changes.
func DependOnTheTree(t testing.TB) {
	OK(t, filepath.WalkDir(Root(), func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == ".git" && entry.IsDir():
			return filepath.SkipDir
		}
		return ErrorOf(os.Lstat(path))
	}))
}

// Modules returns the directory of accel's own module, and then those of the examples that are modules of their own.
func Modules(t testing.TB) []string {
	modules := []string{Root()}
	OK(t, filepath.WalkDir(filepath.Join(Root(), "examples"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == "go.mod" {
			modules = append(modules, filepath.Dir(path))
		}
		return err
	}))
	return modules
}
