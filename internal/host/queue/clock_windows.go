package queue

import (
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

var (
	kernel32       = windows.NewLazySystemDLL("kernel32.dll")
	queryCounter   = kernel32.NewProc("QueryPerformanceCounter")
	queryFrequency = kernel32.NewProc("QueryPerformanceFrequency")

	ticksPerSecond = sync.OnceValue(func() int64 { return query(queryFrequency) })
)

func query(proc *windows.LazyProc) (value int64) {
	_, _, _ = proc.Call(uintptr(unsafe.Pointer(&value))) // neither call can fail
	return value
}

// now is the clock that times events. Only the difference of two readings has a meaning. It is the performance counter, since
// Go's clock on Windows moves in steps of up to 15.6 ms, which is longer than most kernels take.
func now() time.Time {
	ticks, rate := query(queryCounter), ticksPerSecond()
	return time.Unix(ticks/rate, ticks%rate*int64(time.Second)/rate)
}
