// Package ccl lets package comm move tensors over NCCL, RCCL or CNCL, whichever the accelerator's traits name.
// Import it for its effect:
//
//	import _ "github.com/accel/accel/comm/ccl"
//
// It finds a library as the backend finds the vendor's others, when a group first needs one.
package ccl

import (
	"encoding/binary"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"unsafe"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/device/cudalike"
	"github.com/accel/accel/internal/device/dl"
	"github.com/accel/accel/internal/dist/fabric"
)

func init() { fabric.OpenLibrary = open }

type library struct {
	idSize  int
	types   map[dtype.DType]uintptr
	hasMean bool

	newID, groupStart, groupEnd, abort, destroy cudalike.Function
	verbs                                       [fabric.Receive + 1]cudalike.Function

	connect    func(id []byte, rank, size, ordinal int) (handle uintptr, err error)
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

func bindNCCL(l *cudalike.Library) *library {
	initRank := l.Function("ncclCommInitRank")
	getError := l.Function("ncclCommGetAsyncError")
	return &library{
		idSize: 128, hasMean: true, verbs: bindVerbs(l, "nccl"),
		types: map[dtype.DType]uintptr{
			dtype.I8: 0, dtype.U8: 1, dtype.I32: 2, dtype.U32: 3, dtype.I64: 4, dtype.U64: 5,
			dtype.F16: 6, dtype.F32: 7, dtype.F64: 8, dtype.BF16: 9,
		},
		newID: l.Function("ncclGetUniqueId"), groupStart: l.Function("ncclGroupStart"), groupEnd: l.Function("ncclGroupEnd"),
		abort: l.Function("ncclCommAbort"), destroy: l.Function("ncclCommDestroy"),
		connect: func(id []byte, rank, size, _ int) (uintptr, error) {
			// The id is a struct passed by value: on arm64 through a pointer, and on amd64 on the stack, which is
			// where the arguments after the sixth go.
			if runtime.GOARCH != "amd64" {
				return initRank.Get(uintptr(size), uintptr(unsafe.Pointer(&slices.Clone(id)[0])), uintptr(rank))
			}
			args := []uintptr{uintptr(size), uintptr(rank), 0, 0, 0}
			for word := range slices.Chunk(id, 8) {
				args = append(args, uintptr(binary.LittleEndian.Uint64(word)))
			}
			return initRank.Get(args...)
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
		idSize: 136, verbs: bindVerbs(l, "cncl"),
		types: map[dtype.DType]uintptr{
			dtype.F16: 0x10, dtype.BF16: 0x11, dtype.F32: 0x12,
			dtype.I8: 0x20, dtype.I16: 0x21, dtype.I32: 0x22, dtype.I64: 0x23,
			dtype.U8: 0x30, dtype.U16: 0x31, dtype.U32: 0x32, dtype.U64: 0x33,
		},
		newID: l.Function("cnclGetCliqueId"), groupStart: l.Function("cnclGroupStart"), groupEnd: l.Function("cnclGroupEnd"),
		abort: l.Function("cnclAbortComm"), destroy: l.Function("cnclFreeComm"),
		connect: func(id []byte, rank, size, ordinal int) (uintptr, error) {
			return initComms.Get(1, uintptr(unsafe.Pointer(new(int32(ordinal)))), uintptr(unsafe.Pointer(new(int32(rank)))), uintptr(size), uintptr(unsafe.Pointer(&id[0])))
		},
		asyncError: func(handle uintptr) error { return getError.DoQuick(handle) },
	}
}

func (l *library) HasMean() bool { return l.hasMean }

func (l *library) HasType(element dtype.DType) bool {
	_, ok := l.types[element]
	return ok
}

func (l *library) NewID() ([]byte, error) {
	defer dl.KeepSignals()()
	id := make([]byte, l.idSize)
	return id, l.newID.Do(uintptr(unsafe.Pointer(&id[0])))
}

func (l *library) Connect(id []byte, rank, size, ordinal int) (fabric.Communicator, error) {
	if len(id) != l.idSize {
		return nil, fmt.Errorf("the id is not one of this library's: it has %d bytes, not %d", len(id), l.idSize)
	}
	handle, err := l.connect(id, rank, size, ordinal)
	return communicator{l, handle}, err
}

type communicator struct {
	*library
	handle uintptr
}

func (c communicator) Enqueue(stream uintptr, steps []fabric.Step) error {
	err := c.groupStart.DoQuick()
	if err != nil {
		return err
	}
	for i := 0; i < len(steps) && err == nil; i++ {
		err = c.call(stream, &steps[i])
	}
	return errors.Join(err, c.groupEnd.DoQuick())
}

func (c communicator) call(stream uintptr, s *fabric.Step) error {
	f := &c.verbs[s.Verb]
	dst := uintptr(s.Dst)
	src := uintptr(s.Src)
	count := uintptr(s.Count)
	element := c.types[s.Type]
	peer := uintptr(s.Peer)
	switch s.Verb {
	case fabric.Send:
		return f.DoQuick(src, count, element, peer, c.handle, stream)
	case fabric.Receive:
		return f.DoQuick(dst, count, element, peer, c.handle, stream)
	case fabric.AllGather:
		return f.DoQuick(src, dst, count, element, c.handle, stream)
	case fabric.Broadcast:
		return f.DoQuick(src, dst, count, element, peer, c.handle, stream)
	case fabric.Reduce:
		return f.DoQuick(src, dst, count, element, uintptr(s.Op), peer, c.handle, stream)
	default:
		return f.DoQuick(src, dst, count, element, uintptr(s.Op), c.handle, stream)
	}
}

func (c communicator) Err() error   { return c.asyncError(c.handle) }
func (c communicator) Abort()       { _ = c.abort.DoQuick(c.handle) } // the group has already failed
func (c communicator) Close() error { return c.destroy.DoQuick(c.handle) }
