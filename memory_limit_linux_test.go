package accel_test

import (
	"fmt"
	"os"
	"syscall"
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/tensor"
)

func TestWorkGoesOnAfterRunningOutOfAddresses(t *testing.T) {
	if !inFreshProcess(t) {
		return
	}
	var pages int
	Must(fmt.Sscan(string(Must(os.ReadFile("/proc/self/statm"))), &pages))
	limit := uint64(pages*os.Getpagesize() + 1024*mib)
	OK(t, syscall.Setrlimit(syscall.RLIMIT_AS, &syscall.Rlimit{Cur: limit, Max: limit}))

	s, _, _ := cpuStreams()
	all := []*accel.Buffer{Must(s.Alloc(512))}
	for size := 256 * mib; size >= mib; {
		b, err := s.Alloc(size)
		if err != nil {
			Fails(t, err, accel.ErrOutOfMemory)
			size /= 16
		}
		all = append(all, b)
	}
	for _, b := range all {
		b.Free()
	}
	OK(t, tensor.Do(s, func(scope *tensor.Scope) {
		a := scope.Zeros(dtype.F32, 64, 64)
		scope.MatMul(a, a)
	}))
	OK(t, s.Synchronize(t.Context()))
}
