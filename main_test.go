package accel_test

import (
	"context"
	"encoding/binary"
	"errors"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"go.uber.org/goleak"

	"github.com/accel/accel"
	"github.com/accel/accel/backend/sim"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/ops/testkernels"
	. "github.com/accel/accel/internal/testing/testenv"
)

func TestMain(m *testing.M) {
	SeedProperties()
	goleak.VerifyTestMain(m)
}

const mib = 1 << 20

// machine is a simulated one of a test's own.
type machine struct {
	*accel.Accelerator
	backend *sim.Backend
}

func newMachine(config sim.Config) machine {
	backend := sim.New(config)
	return machine{accel.NewAccelerator(backend), backend}
}

func (m machine) stream(device int) *accel.Stream {
	return Must(Must(m.Device(device)).NewStream(accel.StreamOptions{}))
}

// hold keeps a stream busy until release is called.
func (m machine) hold(t *testing.T, s *accel.Stream) (release func()) {
	t.Helper()
	release = m.backend.Device(s.Device().Index()).HoldNext()
	t.Cleanup(release)
	b := Must(s.Alloc(4))
	defer b.Free()
	OK(t, s.Fill(b, []byte{0}))
	return release
}

func step(s *accel.Stream, b *accel.Buffer, factor, term int) error {
	return s.Launch(testkernels.StepKernel, []int{b.Size() / 4}, accel.Array(b, dtype.I32), accel.Value(factor), accel.Value(term))
}

func filled(s *accel.Stream, count int, value uint32) *accel.Buffer {
	b := Must(s.Alloc(4 * count))
	if err := s.Fill(b, binary.LittleEndian.AppendUint32(nil, value)); err != nil {
		panic(err)
	}
	return b
}

// first returns the first int32 of b.
func first(s *accel.Stream, b *accel.Buffer) (uint32, error) {
	word := make([]byte, 4)
	err := s.Download(context.Background(), word, Must(b.View(0, 4)))
	return binary.LittleEndian.Uint32(word), err
}

func cancelled() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}

// inFreshProcess reports whether the test is in a process of its own. If not, it runs it in one.
func inFreshProcess(t *testing.T) bool {
	t.Helper()
	if os.Getenv("ACCEL_TEST_CHILD") != "" {
		return true
	}
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), "ACCEL_TEST_CHILD=1")
	if output, err := cmd.CombinedOutput(); errors.Is(err, syscall.ENOEXEC) {
		t.Skip("the tests are running under an emulator, and cannot start themselves")
	} else if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return false
}
