package cuda

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/internal/testing/backendtest"
	. "github.com/accel/accel/internal/testing/testenv"
)

// hideSymbols spoils the names that start so in a library that has not been loaded yet.
func hideSymbols(t *testing.T, path string, prefixes ...string) {
	library := Must(os.ReadFile(path))
	for _, prefix := range prefixes {
		if !bytes.Contains(library, []byte(prefix)) {
			t.Fatalf("the library has no %s", prefix)
		}
		library = bytes.ReplaceAll(library, []byte(prefix), []byte("XX"+prefix[2:]))
	}
	OK(t, os.WriteFile(path, library, 0o600))
}

func TestAMissingSymbolFailsOnlyItsFeature(t *testing.T) {
	a, standIn := backendtest.OnStandIn(t, "cuda")
	hideSymbols(t, filepath.Join(standIn.Folder, "libcuda.so.1"),
		"cuEventElapsedTime", "cuGraphInstantiateWithFlags", "cuMemGetAllocationGranularity", "cuDeviceGetUuid")
	dev := Must(a.Device(0))
	if policy, uuid := dev.AllocatorReport().Policy, dev.Properties().UUID; policy != accel.PyTorchPolicy || uuid != "" {
		t.Errorf("it has the policy %s and the UUID %q", policy, uuid)
	}

	s := dev.DefaultStream()
	start, end := accel.NewEvent(accel.EventOptions{Timing: true}), accel.NewEvent(accel.EventOptions{Timing: true})
	src, dst, got := Must(s.Alloc(2)), Must(s.Alloc(2)), make([]byte, 2)
	g := Must(s.Capture(accel.GraphOptions{}, func(s *accel.Stream) error { return errors.Join(s.Fill(src, []byte{7}), s.Copy(dst, src)) }))
	defer g.Close()
	OK(t, errors.Join(s.Record(start), s.Replay(g), s.Record(end), end.Synchronize(t.Context())))
	Fails(t, ErrorOf(start.Elapsed(end)), errors.ErrUnsupported, "no cuEventElapsedTime", "too old")
	OK(t, s.Download(t.Context(), got, dst))
	if got[1] != 7 || standIn.Count("standin_graph_launches") != 0 {
		t.Errorf("the replay gave %v, with %d graphs of the driver's own", got, standIn.Count("standin_graph_launches"))
	}
	backendtest.FellBack(t, dev, "replay_by_node", "no cuGraphInstantiateWithFlags")
}
