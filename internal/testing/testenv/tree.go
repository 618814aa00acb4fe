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
