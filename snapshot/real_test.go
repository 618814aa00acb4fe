package snapshot_test

import (
	"bytes"
	"path/filepath"
	"reflect"
	"testing"

	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/snapshot"
)

func encode(s *snapshot.Snapshot) []byte {
	var file bytes.Buffer
	if err := s.Write(&file); err != nil {
		panic(err)
	}
	return file.Bytes()
}

func TestRealFilesSurviveRewriting(t *testing.T) {
	for _, path := range Must(filepath.Glob(filepath.Join(Shared(t, "data/snapshots"), "*.pickle"))) {
		first, err := snapshot.ReadFile(path)
		OK(t, err)
		second, err := snapshot.Read(bytes.NewReader(encode(first)))
		OK(t, err)
		if len(first.Devices[0].Segments) == 0 || !reflect.DeepEqual(first, second) {
			t.Errorf("%s changed", path)
		}
	}
}
