package cudalike

import (
	"math/bits"
	"unsafe"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/device/launching"
	"github.com/accel/accel/kernel"
)

// stream puts work on one of the driver's streams, for a queue or for a graph that is being captured. Its methods are
// called with the context current. What the driver is given by address lies in it, and so on the heap.
type stream struct {
	device *device
	handle uintptr
	blas   uintptr // a handle, once a product has needed one

	args    launching.Arguments
	values  [kernel.MaxArgs + 1]uint64
	params  [kernel.MaxArgs + 2]uintptr
	product Product
}

func (s *stream) create(priority int) (err error) {
	d := s.device
	s.handle, err = d.api.StreamCreate.Get(d.api.StreamFlags, uintptr(d.normal+priority))
	return err
}

// copy takes any two spans but two pinned ones.
func (s *stream) copy(dst, src driver.Span) error {
	d, to, from := s.device, memoryOf(dst.Memory), memoryOf(src.Memory)
	if d.api.CopyPeer.Name != "" {
		if !to.pinned && !from.pinned && to.device != from.device {
			return d.api.CopyPeer.DoQuick(addressOf(dst), to.device.context, addressOf(src), from.device.context, uintptr(src.Size), s.handle)
		}
	} else {
		for _, m := range [...]*memory{to, from} {
			if m.pinned {
				continue
			}
			if err := d.enablePeer(m.device); err != nil {
				return err
			}
		}
	}
	return d.api.Copy(addressOf(dst), addressOf(src), uintptr(src.Size), s.handle)
}

// fill spreads a pattern of 8 bytes, for which drivers have no call, by copies that double it.
func (s *stream) fill(address, size uintptr, pattern uint64, width int) error {
	api, low, high := s.device.api, uintptr(uint32(pattern)), uintptr(pattern>>32)
	if width < 8 || low == high {
		power := bits.TrailingZeros(uint(min(width, 4)))
		return api.Memset[power].DoQuick(address, low&(1<<(8<<power)-1), size>>power, s.handle)
	}
	err := api.Memset[2].DoQuick(address, low, 1, s.handle)
	if err == nil {
		err = api.Memset[2].DoQuick(address+4, high, 1, s.handle)
	}
	for done := uintptr(8); done < size && err == nil; done *= 2 {
		err = api.Copy(address+done, address, min(done, size-done), s.handle)
	}
	return err
}

func (s *stream) launch(loaded driver.Program, calls []driver.Call, faults launching.FaultPlacer, tag uint64) (err error) {
	for i := 0; i < len(calls) && err == nil; i++ {
		switch p := loaded.(type) {
		case *generatedProgram:
			err = s.launchGenerated(p, &calls[i], faults, tag)
		case *nativeProgram:
			err = s.launchNative(p, &calls[i])
		case *productProgram:
			if p.describe(&s.product, &calls[i]) {
				err = s.multiply(p.blas)
			} else {
				err = s.launchGenerated(p.generatedProgram, &calls[i], faults, tag)
			}
		}
	}
	return err
}

func (s *stream) pass(index int, value uint64) {
	s.values[index] = value
	s.params[index] = uintptr(unsafe.Pointer(&s.values[index]))
}

func (s *stream) launchGenerated(p *generatedProgram, call *driver.Call, faults launching.FaultPlacer, tag uint64) error {
	chosen, err := p.For(call)
	if err != nil {
		return err
	}
	v, args := chosen.Compiled, &s.args
	if err := args.Pack(p.Kernel(), chosen.Entry, call, faults, tag); err != nil {
		return err
	}
	for i, array := range args.Arrays {
		s.pass(i, launching.Address(array))
	}
	s.params[len(args.Arrays)] = uintptr(unsafe.Pointer(&args.Words[0]))

	columns, rows := args.Groups, 1
	if tasks := s.device.card.Tasks; tasks > 0 {
		columns = min(columns, tasks)
	} else if columns > v.maxColumns {
		rows = ceilDiv(args.Groups, v.maxColumns)
		columns = ceilDiv(args.Groups, rows)
	}
	return s.run(v.function, columns, rows, chosen.Items)
}

func (s *stream) launchNative(p *nativeProgram, call *driver.Call) error {
	if err := p.checkGroups(call.Shape[0]); err != nil {
		return err
	}
	for i, param := range p.kernel.Params() {
		value := call.Args[i].Bits
		if param.Role == kernel.Slice {
			value = uint64(addressOf(call.Args[i].Span))
		}
		s.pass(i, value)
	}
	return s.run(p.function, call.Shape[0], 1, p.kernel.GroupSize())
}

func (s *stream) run(function uintptr, columns, rows, items int) error {
	return s.device.api.Launch(function, uintptr(columns), uintptr(rows), uintptr(items), s.handle, uintptr(unsafe.Pointer(&s.params)))
}

func ceilDiv(n, by int) int { return (n + by - 1) / by }
