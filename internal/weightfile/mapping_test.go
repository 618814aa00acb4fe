package weightfile

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/accel/accel"
	. "github.com/accel/accel/internal/testing/testenv"
)

func TestFileCutDuringARead(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a mapped file cannot be truncated")
	}
	const size = 1 << 18
	for _, left := range []int64{100, size - 1} { // the last page is gone, or ends in zeros
		path := filepath.Join(t.TempDir(), "model")
		OK(t, os.WriteFile(path, make([]byte, size), 0o600))
		m := mapWhole(Must(os.Open(path)))
		Fails(t, m.read(func() error {
			OK(t, os.Truncate(path, left))
			t.Log("the last byte reads as", m.region.Bytes()[size-1])
			return nil
		}), accel.ErrInvalid, "cut short while it was open")
		OK(t, m.close())
	}
}
