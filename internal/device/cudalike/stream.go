package cudalike

import (
	"math/bits"
	"unsafe"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/kernel"
)

// stream puts work on one of the driver's streams, for a queue or for a graph that is being captured. Its methods are
// called with the context current. What the driver is given by address lies in it, and so on the heap.
type stream struct {
	device *device
	handle uintptr
	blas   uintptr // a handle, once a product has needed one

	words   []uint64
	values  [kernel.MaxArgs + 1]uint64
	params  [kernel.MaxArgs + 2]uintptr
	product Product
}

// faultPlace is where a launch is to report a fault.
type faultPlace struct {
	records uintptr
	record  int
	ticket  uint32
}

// faultPlacer gives a place to each launch that can fault.
type faultPlacer interface {
	placeFault(k *kernel.Kernel, tag uint64) (faultPlace, error)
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

func (s *stream) launch(loaded driver.Program, calls []driver.Call, faults faultPlacer, tag uint64) (err error) {
	for i := 0; i < len(calls) && err == nil; i++ {
		switch p := loaded.(type) {
		case *generatedProgram:
			err = s.launchGenerated(p, &calls[i], faults, tag)
		case *nativeProgram:
			err = s.launchNative(p, &calls[i])
		case *productProgram:
			if describeProduct(&s.product, &calls[i]) {
				err = s.multiply(p.blas)
			} else {
				err = s.launchGenerated(p.generatedProgram, &calls[i], faults, tag)
			}
		}
	}
	return err
}

func (s *stream) pass(index int, value uint64) {
	s.values[index], s.params[index] = value, uintptr(unsafe.Pointer(&s.values[index]))
}

func (s *stream) launchGenerated(p *generatedProgram, call *driver.Call, faults faultPlacer, tag uint64) (err error) {
	k, v, count := p.Kernel(), p.For(call), 0
	var place faultPlace
	if v.fallible {
		if place, err = faults.placeFault(k, tag); err != nil {
			return err
		}
	}
	params := k.Params()
	for i := range call.Args {
		if arg := &call.Args[i]; driver.IsArray(&params[i], arg) {
			s.pass(count, uint64(addressOf(driver.Span{Memory: arg.Memory})))
			count++
		}
	}
	if v.fallible {
		s.pass(count, uint64(place.records))
		count++
	}
	s.words = driver.AppendWords(s.words[:0], k, call, place.record, place.ticket)
	s.params[count] = uintptr(unsafe.Pointer(&s.words[0]))

	groups, rows := int(s.words[0]), 1
	if k.GroupSize() == 0 {
		groups = ceilDiv(groups, v.items)
	}
	if tasks := s.device.card.Tasks; tasks > 0 {
		groups = min(groups, tasks)
	} else if groups > v.maxColumns {
		rows = ceilDiv(groups, v.maxColumns)
	}
	return s.run(v.function, ceilDiv(groups, rows), rows, v.items)
}

func (s *stream) launchNative(p *nativeProgram, call *driver.Call) error {
	if err := p.checkGroups(call.Shape[0]); err != nil {
		return err
	}
	for i, param := range p.kernel.Params() {
		s.pass(i, kernel.Select(param.Role == kernel.Slice, uint64(addressOf(call.Args[i].Span)), call.Args[i].Bits))
	}
	return s.run(p.function, call.Shape[0], 1, p.kernel.GroupSize())
}

func (s *stream) run(function uintptr, columns, rows, items int) error {
	return s.device.api.Launch(function, uintptr(columns), uintptr(rows), uintptr(items), s.handle, uintptr(unsafe.Pointer(&s.params)))
}

func ceilDiv(n, by int) int { return (n + by - 1) / by }
