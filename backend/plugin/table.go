package plugin

import (
	"cmp"
	"errors"
	"unsafe"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/device/dl"
)

// This file mirrors include/accel_plugin.h, against which a test checks it.

const version = 1

const (
	statusOK = iota
	statusNotReady
	statusOutOfMemory
	statusDeviceLost
	statusBadSource
)

const onHost = -1

const (
	formValue = iota
	formElements
	formStrided
	formSlice
)

const (
	originBuiltIn = iota
	originGenerated
	originNative
)

// function is the address of one, or 0.
type function uintptr

// header is the part of a table that is the same in every version.
type header struct {
	version, size uint32
	name          uintptr
}

type table struct {
	header
	dialect, visibleDevices, variablePrefix uintptr

	describeStatus, countDevices, openDevice                              function
	freeMemory, allocate, deallocate, allocatePinned, deallocatePinned    function
	createQueue, copy, fill, launch, recordEvent, waitEvent               function
	createEvent, queryEvent, synchronizeEvent, timeEvents, destroyEvent   function
	compile, releaseBytes, load                                           function
	reserve, mapPages, unmap, unreserve, canAccessPeer, statistics, reset function
	describeLimits                                                        function
}

var functionNames = [...]string{
	"describe_status", "count_devices", "open_device",
	"free_memory", "allocate", "deallocate", "allocate_pinned", "deallocate_pinned",
	"create_queue", "copy", "fill", "launch", "record_event", "wait_event",
	"create_event", "query_event", "synchronize_event", "time_events", "destroy_event",
	"compile", "release_bytes", "load",
	"reserve", "map", "unmap", "unreserve", "can_access_peer", "statistics", "reset_peaks",
	"describe_limits",
}

func (t *table) functions() *[len(functionNames)]function {
	return (*[len(functionNames)]function)(unsafe.Pointer(&t.describeStatus))
}

func (t *table) indexOf(f *function) int {
	return int((uintptr(unsafe.Pointer(f)) - uintptr(unsafe.Pointer(&t.describeStatus))) / unsafe.Sizeof(*f))
}

// missing names the required functions that are null. Virtual memory needs all four of its own, or none.
func (t *table) missing() (names []string) {
	last := &t.load
	if t.reserve|t.mapPages|t.unmap|t.unreserve != 0 {
		last = &t.unreserve
	}
	for i, f := range t.functions()[:t.indexOf(last)+1] {
		if f == 0 {
			names = append(names, functionNames[i])
		}
	}
	return names
}

// raw is for a function that gives no status. It has the rules of [dl.Func.Quick].
func (f function) raw(args ...uintptr) uintptr { return dl.Func{Address: uintptr(f)}.Quick(args...) }

//go:uintptrescapes
func (t *table) call(f *function, args ...uintptr) error { return t.quick(f, args...) }

// quick is call with the rules of [dl.Func.Quick].
func (t *table) quick(f *function, args ...uintptr) error { return t.failure(f, int32(f.raw(args...))) }

func (t *table) failure(f *function, status int32) error {
	var meaning error
	switch status {
	case statusOK:
		return nil
	case statusOutOfMemory:
		meaning = driver.ErrOutOfMemory
	case statusDeviceLost:
		meaning = driver.ErrDeviceLost
	default:
		meaning = errors.New(cmp.Or(dl.GoString(t.describeStatus.raw(uintptr(status))), "an unknown status"))
	}
	return &driver.Error{Call: functionNames[t.indexOf(f)], Code: int(status), Err: meaning}
}

type cProperty struct{ key, value uintptr }

type cStatistic struct {
	key   uintptr
	value int64
}

type cDevice struct {
	name, vendor, uuid, dtypes, target, extra                               uintptr
	totalMemory, pageSize                                                   int64
	major, minor, computeUnits, lowestPriority, highestPriority, groupItems int32
}

type cLimits struct {
	size                                  uint32
	groupSize, sharedMemory, subgroupSize int32
	serialGroups, atomics32, atomics64    int32
}

type cParameter struct {
	name, dtype             *byte
	form, isRead, isWritten int32
}

type cKernel struct {
	operation, source, entry, flags                 *byte
	parameters                                      *cParameter
	parameterCount, origin, rank, items, isFallible int32
}

type cLaunch struct {
	pointers, words         *uint64
	groups                  int64
	pointerCount, wordCount int32
}

type cBytes struct {
	data uintptr
	size int64
}
