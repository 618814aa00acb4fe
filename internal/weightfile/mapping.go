package weightfile

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"runtime/debug"
	"time"

	"github.com/accel/accel/internal/core/apierror"
	"github.com/accel/accel/internal/host/mem"
)

// clockTick is the longest step of the clock with which a system stamps files.
const clockTick = 16 * time.Millisecond

// mapping is a file in memory. It shows other programs' writes, so it is read only through [mapping.read].
type mapping struct {
	region *mem.Region
	file   *os.File
	opened fs.FileInfo
}

// mapWhole takes over the file, or returns nil if it cannot be mapped.
func mapWhole(file *os.File) *mapping {
	opened, err := file.Stat()
	if err != nil || !opened.Mode().IsRegular() || opened.Size() == 0 {
		return nil
	}
	region, err := mem.ViewFile(file, int(opened.Size()))
	if err != nil {
		return nil
	}
	// A write in the same tick as the last would leave the file's time as it is.
	if age := time.Since(opened.ModTime()); age.Abs() < clockTick {
		time.Sleep(clockTick - age)
	}
	return &mapping{region, file, opened}
}

func (m *mapping) close() error { return errors.Join(m.region.Release(), m.file.Close()) }

// evict takes some of the file out of resident memory once it has been copied, or it would count twice.
func (m *mapping) evict(e Extent) {
	if m != nil {
		m.region.Evict(e.Begin, e.End)
	}
}

// read calls use, which may read the bytes, and fails if the file has changed by the time that returns.
// A nil mapping stands for bytes that cannot change.
func (m *mapping) read(use func() error) error {
	if m == nil {
		return use()
	}
	if err := m.checkUnchanged(); err != nil {
		return err
	}
	err := catchFault(use)
	return cmp.Or(m.checkUnchanged(), err)
}

// checkUnchanged asks the open file, not its name, so a file that was renamed, removed or replaced still loads.
func (m *mapping) checkUnchanged() error {
	switch now, err := m.file.Stat(); {
	case err != nil:
		return err
	case now.Size() < m.opened.Size():
		return apierror.Invalid("the file was cut short while it was open, from %d bytes to %d", m.opened.Size(), now.Size())
	case now.Size() > m.opened.Size() || !now.ModTime().Equal(m.opened.ModTime()):
		return apierror.Invalid("the file was modified while it was open; open it again")
	}
	return nil
}

// catchFault returns an error where reading a page that is gone would end the process.
func catchFault(read func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case interface{ Addr() uintptr }:
			err = apierror.Invalid("the file was cut short, or its storage failed, while it was open")
		default:
			panic(cause)
		}
	}()
	return read()
}
