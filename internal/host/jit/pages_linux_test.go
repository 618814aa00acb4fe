package jit

import (
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"strings"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/accel/accel/internal/host/simd"
	"github.com/accel/accel/internal/ops/testkernels"
	. "github.com/accel/accel/internal/testing/testenv"
)

// permissionsAt returns those of the mapping that has an address, or "" if none has.
func permissionsAt(address uintptr) string {
	for line := range strings.Lines(string(Must(os.ReadFile("/proc/self/maps")))) {
		var begin, end uintptr
		var permissions string
		Must(fmt.Sscanf(line, "%x-%x %s", &begin, &end, &permissions))
		if address >= begin && address < end {
			return permissions
		}
	}
	return ""
}

func TestCodeIsNotWritableAndIsFreedWithItsKernel(t *testing.T) {
	k := newKernel(t, testkernels.ChurnKernel)
	Must(run(k, callOf(1, array([]int64{0}), integer(1))))
	address := (*k.variants.Load())[0].pages.Address()
	Equal(t, permissionsAt(address), "r-xp")
	runtime.KeepAlive(k)
	for try := 0; try < 1000 && permissionsAt(address) == "r-xp"; try++ {
		runtime.GC()
		time.Sleep(time.Millisecond)
	}
	if permissionsAt(address) == "r-xp" {
		t.Error("the code is still mapped")
	}
}

// A process can forbid itself to make pages executable, as systemd's MemoryDenyWriteExecute does.
func TestARefusalOfExecutablePagesIsReported(t *testing.T) {
	const inChild = "ACCEL_TEST_REFUSING"
	if os.Getenv(inChild) == "" {
		newKernel(t, testkernels.ChurnKernel)
		child := Command(t, os.Args[0], "-test.run=^"+t.Name()+"$", "-test.v")
		child.Env = append(os.Environ(), inChild+"=1")
		output, err := child.CombinedOutput()
		if strings.Contains(string(output), "SKIP") {
			t.Skipf("%s", output)
		}
		Equal(t, err, nil, string(output))
		return
	}
	if err := unix.Prctl(unix.PR_SET_MDWE, unix.PR_MDWE_REFUSE_EXEC_GAIN, 0, 0, 0); err != nil {
		t.Skipf("this Linux cannot refuse them: %v", err)
	}
	Fails(t, Unavailable(simd.Supported()[0]), nil, "refuses executable pages")
}

// The signal's handler must find the goroutine and its stack as the code's caller left them.
func TestAStrayAccessIsAPanic(t *testing.T) {
	k := newKernel(t, testkernels.ChurnKernel)
	page := Must(unix.Mmap(-1, 0, os.Getpagesize(), unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANON))
	defer func() { OK(t, unix.Munmap(page)) }()
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	_, fault := run(k, callOf(16, array(unsafe.Slice((*int64)(unsafe.Pointer(&page[0])), 16)), integer(3)))
	Fails(t, fault, nil, "invalid memory address")
}

func TestTheProfilersSignalsChangeNoResult(t *testing.T) {
	const rounds = 1 << 20
	k, want := newKernel(t, testkernels.ChurnKernel), int64(0)
	testkernels.Churn(&want, rounds)
	if pprof.StartCPUProfile(io.Discard) == nil { // or else the test is being profiled already
		defer pprof.StopCPUProfile()
	}
	got := make([]int64, 64)
	Must(run(k, callOf(len(got), array(got), integer(rounds))))
	for _, x := range got {
		Equal(t, x, want)
	}
}
