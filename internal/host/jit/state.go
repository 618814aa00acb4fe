package jit

import (
	"runtime"
	"unsafe"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/compiler/emit/machine"
	"github.com/accel/accel/internal/compiler/ssa"
	"github.com/accel/accel/internal/host/exec"
)

// TimeSlice is the cycles after which code gives way: some tens of microseconds. Only tests change it.
var TimeSlice int64 = 64 << 10

// state is the memory of one run of machine code, aligned to a cache line.
type state []uint64

// span is the elements or groups to run.
type span struct{ begin, end int }

// run returns the cycles that the code counted. It calls yield now and then, and panics for a fault, as a Go loop does.
func (s *state) run(v *variant, c *exec.Call, part span, yield func()) (cycles int64) {
	s.grow(v.code.StateSize)
	inputs := (*s)[machine.InputsOffset/8:]
	for i, source := range v.code.Inputs {
		if source.Arg < 0 {
			inputs[i] = uint64(uintptr(unsafe.Pointer(&v.tables[^source.Arg][0])))
		} else {
			inputs[i] = part.input(source, c)
		}
	}
	header := (*machine.Header)(unsafe.Pointer(&(*s)[0]))
	header.Resume, header.Fault = 0, 0
	for {
		header.Budget = TimeSlice
		enter(v.pages.Address(), header)
		cycles += TimeSlice - header.Budget
		if header.Resume == 0 {
			break
		}
		yield()
	}
	runtime.KeepAlive(v)
	runtime.KeepAlive(c)
	if header.Fault != 0 {
		panic((&driver.FaultRecord{Kind: int64(header.Fault), Index: header.Index, Size: header.Size}).Err())
	}
	return cycles
}

func (s *state) grow(size int) {
	if 8*len(*s) >= size {
		return
	}
	const line = 64
	words := make([]uint64, (size+line)/8+1)
	*s = words[-uintptr(unsafe.Pointer(&words[0]))%line/8:]
}

func (part *span) input(source ssa.Source, c *exec.Call) uint64 {
	switch source.Kind {
	case ssa.Begin:
		return uint64(part.begin)
	case ssa.End:
		return uint64(part.end)
	case ssa.Count:
		return uint64(c.Count)
	case ssa.Dim:
		return uint64(c.Shape[source.Dim])
	}
	arg := &c.Args[source.Arg]
	switch source.Kind {
	case ssa.ArgValue:
		return arg.Bits
	case ssa.ArgLen:
		return uint64(arg.Len)
	case ssa.ArgStride:
		return uint64(arg.Strides[source.Dim])
	}
	return uint64(uintptr(arg.Data))
}
