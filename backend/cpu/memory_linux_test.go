package cpu_test

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"
	"testing/fstest"

	"golang.org/x/sys/unix"

	"github.com/accel/accel"
	"github.com/accel/accel/backend/cpu"
	. "github.com/accel/accel/internal/testing/testenv"
)

const mib = 1 << 20

func inContainer(limit int) *accel.Device {
	return Must(accel.NewAccelerator(cpu.NewWithin(fstest.MapFS{
		"proc/self/cgroup":         {Data: []byte("0::/\n")},
		"proc/self/mountinfo":      {Data: []byte("30 23 0:26 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw\n")},
		"sys/fs/cgroup/memory.max": {Data: fmt.Appendln(nil, limit)},
	})).Device(0))
}

// fill takes all that it can, gives it back, and returns how much it was. It touches none.
func fill(t *testing.T, dev *accel.Device) (taken int) {
	defer func() { OK(t, dev.EmptyCache(t.Context())) }()
	for ; ; taken += 32 * mib {
		b, err := dev.DefaultStream().Alloc(32 * mib)
		if _, full := errors.AsType[*accel.OutOfMemoryError](err); full {
			return taken
		}
		OK(t, err)
		defer b.Free()
	}
}

func TestAContainerGivesTheTypedError(t *testing.T) {
	dev := inContainer(2048 * mib)
	free, total, err := dev.MemoryInfo()
	OK(t, err)
	if total != 1920*mib || dev.Properties().TotalMemory != total || free >= total {
		t.Fatalf("%d bytes are free of %d", free, total)
	}
	alone := fill(t, dev)

	pinned := Must(dev.AllocPinned(t.Context(), 512*mib))
	besidePinned := fill(t, dev)
	pinned.Free()

	heap := make([]byte, 256*mib) // which Go lets double before it collects
	besideHeap := fill(t, dev)
	runtime.KeepAlive(heap)
	runtime.GC()

	if alone < 1024*mib || alone >= total || besidePinned > total-512*mib || besideHeap > total-512*mib {
		t.Errorf("of %d bytes, %d could be had alone, %d beside pinned memory and %d beside Go's heap", total, alone, besidePinned, besideHeap)
	}
}

func residentBytes(t *testing.T) (bytes int) {
	_, rest, _ := strings.Cut(string(Must(os.ReadFile("/proc/self/status"))), "RssAnon:")
	OK(t, ErrorOf(fmt.Sscan(rest, &bytes)))
	return bytes << 10
}

func TestEmptyingTheCacheGivesPagesToTheSystem(t *testing.T) {
	dev := Must(accel.NewAccelerator(cpu.New("")).Device(0))
	s := dev.DefaultStream()
	idle, kept := Must(s.Alloc(128*mib)), Must(s.Alloc(2*mib)) // which keeps the range
	defer kept.Free()
	OK(t, s.Fill(idle, []byte{1}))
	OK(t, s.Synchronize(t.Context()))
	idle.Free()
	before := residentBytes(t)
	OK(t, dev.EmptyCache(t.Context()))
	if after := residentBytes(t); after > before-100*mib {
		t.Errorf("resident memory went from %d to %d", before, after)
	}
}

func TestLimitedAddressesAreNotReserved(t *testing.T) {
	var old unix.Rlimit
	OK(t, unix.Getrlimit(unix.RLIMIT_AS, &old))
	OK(t, unix.Setrlimit(unix.RLIMIT_AS, &unix.Rlimit{Cur: min(old.Cur, 1<<45), Max: old.Max}))
	dev, err := accel.NewAccelerator(cpu.New("")).Device(0)
	OK(t, errors.Join(err, unix.Setrlimit(unix.RLIMIT_AS, &old)))
	if policy := dev.AllocatorReport().Policy; policy != accel.PyTorchPolicy {
		t.Errorf("the policy is %s", policy)
	}
}
