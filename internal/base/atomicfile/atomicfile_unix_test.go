//go:build unix

package atomicfile_test

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/accel/accel/internal/base/atomicfile"
	. "github.com/accel/accel/internal/testing/testenv"
)

func TestAFailedWriteLeavesOnlyTheOldFile(t *testing.T) {
	dir := t.TempDir()
	name := filepath.Join(dir, "file")
	OK(t, os.WriteFile(name, []byte("old"), 0o600))
	failure := errors.New("cut short")
	Fails(t, atomicfile.Write(name, func(w io.Writer) error {
		Must(io.WriteString(w, "new"))
		return failure
	}), failure)
	Equal(t, string(Must(os.ReadFile(name))), "old")
	Equal(t, len(Must(os.ReadDir(dir))), 1)
}

func TestACachedFileIsPrivateAndFollowsNoLink(t *testing.T) {
	dir := t.TempDir()
	name, other := filepath.Join(dir, "entry"), filepath.Join(dir, "other")
	OK(t, os.WriteFile(other, []byte("kept"), 0o644))
	OK(t, os.Symlink(other, name))
	OK(t, atomicfile.WriteCached(name, []byte("binary")))
	Equal(t, Must(os.Lstat(name)).Mode(), fs.FileMode(0o600))
	Equal(t, string(Must(os.ReadFile(name))), "binary")
	Equal(t, string(Must(os.ReadFile(other))), "kept")
}
