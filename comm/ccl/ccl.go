// Package ccl lets package comm move tensors over NCCL, RCCL or CNCL, whichever the accelerator's traits name.
// Import it for its effect:
//
//	import _ "github.com/accel/accel/comm/ccl"
//
// It finds a library as the backend finds the vendor's others, when a group first needs one. With it, ranks that
// torchrun has started can join without MPI.
package ccl

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"unsafe"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/device/cudalike"
	"github.com/accel/accel/internal/device/dl"
	"github.com/accel/accel/internal/dist/fabric"
	"github.com/accel/accel/internal/dist/store"
)

func init() {
	fabric.OpenLibrary = open
	fabric.MeetAtStore = store.Meet
}

type library struct {
	idSize     int
	types      map[dtype.DType]uintptr
	hasMean    bool
	blocks     bool
	inProgress int // the status of what has neither ended nor failed

	newID, groupStart, groupEnd, abort, finalize, destroy cudalike.Function
	verbs                                                 [fabric.Receive + 1]cudalike.Function

	// The handle is on the heap, and stays there: NCCL may read it from another thread until it has connected.
	connect    func(handle *uintptr, id []byte, rank, size, ordinal int) error
	asyncError func(handle uintptr) error
}

func open(name string) (fabric.Library, error) {
	toolkit := cudalike.CUDAToolkit
	file := "libnccl.so.2"
	explain := "ncclGetErrorString"
	bind := bindNCCL
	switch name {
	case "nccl":
	case "rccl": // which keeps NCCL's names
		toolkit, file = cudalike.ROCmToolkit, "librccl.so.1"
	case "cncl":
		toolkit = cudalike.NeuwareToolkit
		file = "libcncl.so"
		explain = "cnclGetErrorStr"
		bind = bindCNCL
	default:
		return nil, errors.New("the backend has no collective library")
	}
	opened, err := toolkit.Open(cudalike.Files{Linux: []string{file}}, cudalike.ExplainBy(explain))
	if err != nil {
		return nil, fmt.Errorf("%s is missing (%w); install it, or name its folder in %s", name, err, cudalike.LibraryPath)
	}
	l := bind(opened)
	if len(opened.Missing) > 0 {
		return nil, fmt.Errorf("%s lacks %v, and may be too old", opened.Name, opened.Missing)
	}
	return l, nil
}

func bindVerbs(l *cudalike.Library, prefix string) (verbs [fabric.Receive + 1]cudalike.Function) {
	for verb, name := range [len(verbs)]string{"AllReduce", "Reduce", "ReduceScatter", "Broadcast", "AllGather", "Send", "Recv"} {
		verbs[verb] = l.Function(prefix + name)
	}
	return verbs
}

// ncclConfig is the part of ncclConfig_t that NCCL 2.14 had. Later ones take their defaults for the rest.
type ncclConfig struct {
	size           uintptr
	magic, version uint32
	blocking       int32
}

var nonBlocking = ncclConfig{size: unsafe.Sizeof(ncclConfig{}), magic: 0xcafebeef, version: 21400}

// initNCCLRank takes ncclCommInitRankConfig, or ncclCommInitRank, which ignores the last argument.
func initNCCLRank(initRank *cudalike.Function, handle *uintptr, id []byte, rank, size int) error {
	// The id is a struct passed by value: on arm64 through a pointer, and on amd64 on the stack, which is where the
	// arguments after the sixth go.
	if runtime.GOARCH != "amd64" {
		return initRank.Do(uintptr(unsafe.Pointer(handle)), uintptr(size), uintptr(unsafe.Pointer(&slices.Clone(id)[0])), uintptr(rank), uintptr(unsafe.Pointer(&nonBlocking)))
	}
	args := []uintptr{uintptr(unsafe.Pointer(handle)), uintptr(size), uintptr(rank), uintptr(unsafe.Pointer(&nonBlocking)), 0, 0}
	for word := range slices.Chunk(id, 8) {
		args = append(args, uintptr(binary.LittleEndian.Uint64(word)))
	}
	return initRank.DoQuick(args...)
}

func bindNCCL(l *cudalike.Library) *library {
	initRank := l.Function("ncclCommInitRankConfig", "ncclCommInitRank")
	// It blocks before 2.14, or if its variable overrides the configuration.
	blocks := initRank.Name == "ncclCommInitRank" || os.Getenv("NCCL_COMM_BLOCKING") == "1"
	var finalize cudalike.Function
	if !blocks {
		finalize = l.Function("ncclCommFinalize")
	}
	getError := l.Function("ncclCommGetAsyncError")
	return &library{
		idSize: 128, hasMean: true, blocks: blocks, inProgress: 7, verbs: bindVerbs(l, "nccl"),
		types: map[dtype.DType]uintptr{
			dtype.I8: 0, dtype.U8: 1, dtype.I32: 2, dtype.U32: 3, dtype.I64: 4, dtype.U64: 5,
			dtype.F16: 6, dtype.F32: 7, dtype.F64: 8, dtype.BF16: 9,
		},
		newID: l.Function("ncclGetUniqueId"), groupStart: l.Function("ncclGroupStart"), groupEnd: l.Function("ncclGroupEnd"),
		abort: l.Function("ncclCommAbort"), finalize: finalize, destroy: l.Function("ncclCommDestroy"),
		connect: func(handle *uintptr, id []byte, rank, size, _ int) error {
			return initNCCLRank(&initRank, handle, id, rank, size)
		},
		asyncError: func(handle uintptr) error {
			var status int32
			if err := getError.Do(handle, uintptr(unsafe.Pointer(&status))); err != nil {
				return err
			}
			return getError.Failure(status)
		},
	}
}

func bindCNCL(l *cudalike.Library) *library {
	initComms := l.Function("cnclInitComms")
	getError := l.Function("cnclGetCommAsyncError")
	return &library{
		idSize: 136, blocks: true, inProgress: 6, verbs: bindVerbs(l, "cncl"),
		types: map[dtype.DType]uintptr{
			dtype.F16: 0x10, dtype.BF16: 0x11, dtype.F32: 0x12,
			dtype.I8: 0x20, dtype.I16: 0x21, dtype.I32: 0x22, dtype.I64: 0x23,
			dtype.U8: 0x30, dtype.U16: 0x31, dtype.U32: 0x32, dtype.U64: 0x33,
		},
		newID: l.Function("cnclGetCliqueId"), groupStart: l.Function("cnclGroupStart"), groupEnd: l.Function("cnclGroupEnd"),
		abort: l.Function("cnclAbortComm"), destroy: l.Function("cnclFreeComm"),
		connect: func(handle *uintptr, id []byte, rank, size, ordinal int) error {
			return initComms.Do(uintptr(unsafe.Pointer(handle)), 1, uintptr(unsafe.Pointer(new(int32(ordinal)))), uintptr(unsafe.Pointer(new(int32(rank)))), uintptr(size), uintptr(unsafe.Pointer(&id[0])))
		},
		asyncError: func(handle uintptr) error { return getError.DoQuick(handle) },
	}
}

func (l *library) HasMean() bool { return l.hasMean }
func (l *library) Blocks() bool  { return l.blocks }

func (l *library) HasType(element dtype.DType) bool {
	_, ok := l.types[element]
	return ok
}

func (l *library) NewID() ([]byte, error) {
	defer dl.KeepSignals()()
	id := make([]byte, l.idSize)
	return id, l.newID.Do(uintptr(unsafe.Pointer(&id[0])))
}
