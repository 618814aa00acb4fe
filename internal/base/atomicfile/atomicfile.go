// Package atomicfile writes files that appear whole or not at all.
package atomicfile

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// PartialSuffix ends the name of a file that is being written, or whose writer died. The name starts with a dot, so
// that the go command ignores it.
const PartialSuffix = ".partial"

// Write replaces a file with what fill writes, which is not buffered. After an error or a crash
// an older file is untouched. The file keeps its permissions, and a symbolic link is followed.
// A device or a pipe cannot be replaced, and is written directly.
func Write(name string, fill func(io.Writer) error) error {
	old, err := os.Stat(name)
	if err == nil && !old.Mode().IsRegular() {
		file, err := os.OpenFile(name, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return errors.Join(fill(file), file.Close())
	}
	target := name
	if resolved, err := filepath.EvalSymlinks(name); err == nil {
		target = resolved
	}
	return replace(name, target, 0o666, func(file *os.File) error {
		if old != nil {
			_ = file.Chmod(old.Mode().Perm()) // some file systems have no permissions
		}
		if err := fill(file); err != nil {
			return err
		}
		return file.Sync()
	})
}

// WriteCached replaces whatever has that name with a file that only its owner can read. It does not wait for the disk,
// so after the machine crashes the file may be damaged, and its reader must check it.
func WriteCached(name string, data []byte) error {
	return replace(name, name, 0o600, func(file *os.File) error {
		_, err := file.Write(data)
		return err
	})
}

// replace fills a temporary file beside target, and renames it. Errors call that file by name.
func replace(name, target string, mode fs.FileMode, fill func(*os.File) error) (err error) {
	temporary := filepath.Join(filepath.Dir(target), ".accel-"+rand.Text()[:12]+PartialSuffix)
	defer func() {
		if e, ok := errors.AsType[*fs.PathError](err); ok && e.Path == temporary {
			e.Path = name
		}
	}()
	file, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	defer func() { // both fail after success
		_ = file.Close()
		_ = os.Remove(temporary)
	}()
	if err := fill(file); err != nil {
		return err
	}
	if err := file.Close(); err != nil {
		return err
	}
	return os.Rename(temporary, target)
}
