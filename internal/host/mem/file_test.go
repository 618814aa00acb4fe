package mem

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/accel/accel/internal/testing/testenv"
)

func TestFileMappingsAreBounded(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	OK(t, os.WriteFile(path, []byte("abc"), 0o600))
	file := Must(os.Open(path))
	defer func() { OK(t, file.Close()) }()
	mapLast := func() (*Region, error) {
		r, start, err := MapFile(file, 2, 1)
		if err == nil {
			Equal(t, string(r.Bytes()[start:]), "c")
		}
		return r, err
	}

	regions := make([]*Region, maxFileRegions)
	for i := range regions {
		regions[i] = Must(mapLast())
	}
	Fails(t, ErrorOf(mapLast()), nil, "32768 parts of files are mapped already")
	for _, r := range regions {
		OK(t, r.Release())
	}
	OK(t, Must(mapLast()).Release())
}
