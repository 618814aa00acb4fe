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
	temporary := filepath.Join(filepath.Dir(target), ".accel-"+rand.Text()[:12]+".tmp")
	err = replace(target, temporary, old, fill)
	if e, ok := errors.AsType[*fs.PathError](err); ok && e.Path == temporary {
		e.Path = name
	}
	return err
}

func replace(target, temporary string, old fs.FileInfo, fill func(io.Writer) error) error {
	file, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	defer func() {
		_ = file.Close()
		_ = os.Remove(temporary)
	}() // both fail after success
	if old != nil {
		_ = file.Chmod(old.Mode().Perm()) // some file systems have no permissions
	}
	if err := fill(file); err != nil {
		return err
	}
	if err := errors.Join(file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(temporary, target)
}
