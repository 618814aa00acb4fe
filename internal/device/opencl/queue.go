package opencl

import (
	"unsafe"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/device/launching"
	"github.com/accel/accel/kernel"
)

// flushEvery bounds the commands that a driver may hold back for a batch.
const flushEvery = 32

// queue is in order. What the driver is given by address lies in it, and so on the heap.
type queue struct {
	device *device
	handle uintptr
	faults *launching.FaultLog

	commands int     // since the last event
	follows  []*mark // its latest event, and those that it has waited for since

	word          uintptr
	global, local uintptr
	args          launching.Arguments
}

func (d *device) NewQueue(priority int) (_ driver.Queue, err error) {
	q := &queue{device: d}
	q.faults = launching.NewFaultLog(d, q, nil)
	if d.hasPriorities() {
		level := [...]uintptr{queuePriorityHigh, queuePriorityMedium, queuePriorityLow}[priority+1]
		properties := [...]uintptr{queueProperties, queueProfiling, queuePriority, level, 0}
		q.handle, err = cl.createQueueWithProperties.create(d.context, d.id, uintptr(unsafe.Pointer(&properties)))
	} else {
		q.handle, err = cl.createQueue.create(d.context, d.id, queueProfiling)
	}
	return q, err
}

// pass returns the address of a copy of word, which lasts until the next.
func (q *queue) pass(word uintptr) uintptr {
	q.word = word
	return uintptr(unsafe.Pointer(&q.word))
}

// queued follows each command. The first few after an event are flushed sooner, since the device may be idle.
func (q *queue) queued(err error) error {
	if err != nil {
		return err
	}
	q.commands++
	if q.commands&(q.commands-1) == 0 || q.commands%flushEvery == 0 {
		cl.flush.Quick(q.handle) // the command is queued whatever this says, and Record checks it
	}
	return nil
}

func (q *queue) Copy(dst, src driver.Span) error {
	return q.queued(q.device.model.copy(q, placeOf(dst), placeOf(src), uintptr(src.Size), 0))
}

func (q *queue) Fill(dst driver.Span, pattern uint64, width int) error {
	return q.queued(q.device.model.fill(q, placeOf(dst), uintptr(dst.Size), q.pass(uintptr(pattern)), uintptr(width)))
}

func (q *queue) Launch(loaded driver.Program, calls []driver.Call, tag uint64) (err error) {
	for i := 0; i < len(calls) && err == nil; i++ {
		switch p := loaded.(type) {
		case *generatedProgram:
			err = q.launchGenerated(p, &calls[i], tag)
		case *nativeProgram:
			err = q.launchNative(p, &calls[i])
		}
	}
	return err
}

func (q *queue) launchGenerated(p *generatedProgram, call *driver.Call, tag uint64) error {
	chosen, err := p.For(call)
	if err != nil {
		return err
	}
	v, args := chosen.Compiled, &q.args
	if err := args.Pack(p.Kernel(), chosen.Entry, call, q.faults, tag); err != nil {
		return err
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	for i, array := range args.Arrays {
		m, _ := array.(*memory)
		if err := v.bind(q, i, m); err != nil {
			return err
		}
	}
	if err := cl.setArg.quick(v.kernel, uintptr(len(args.Arrays)), uintptr(8*len(args.Words)), uintptr(unsafe.Pointer(&args.Words[0]))); err != nil {
		return err
	}
	return q.run(v.kernel, args.Groups, chosen.Items)
}

func (q *queue) launchNative(p *nativeProgram, call *driver.Call) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	model := q.device.model
	for i, param := range p.source.Params() {
		var handle uintptr
		var err error
		arg := &call.Args[i]
		if arg.Memory != nil {
			if handle, err = model.part(arg.Span); err != nil {
				return p.badArgument(i, err)
			}
			defer model.releasePart(handle)
		}
		if param.Role == kernel.Slice {
			err = model.bind(q, p.kernel, uintptr(i), handle)
		} else {
			err = cl.setArg.quick(p.kernel, uintptr(i), uintptr(param.DType.Size()), q.pass(uintptr(arg.Bits)))
		}
		if err != nil {
			return p.badArgument(i, err)
		}
	}
	return q.run(p.kernel, call.Shape[0], p.source.GroupSize())
}

func (q *queue) run(kernel uintptr, groups, items int) error {
	q.global, q.local = uintptr(groups*items), uintptr(items)
	return q.queued(cl.launch.quick(q.handle, kernel, 1, 0, uintptr(unsafe.Pointer(&q.global)), uintptr(unsafe.Pointer(&q.local)), 0, 0, 0))
}

func (q *queue) Record(target driver.Event) error {
	if err := q.faults.Flush(); err != nil {
		return err
	}
	if err := cl.marker.quick(q.handle, 0, 0, q.pass(0)); err != nil {
		return err
	}
	target.(*event).replace(q, q.word)
	q.commands = 0
	return cl.flush.quick(q.handle)
}

func (q *queue) Wait(awaited driver.Event) (err error) {
	e := awaited.(*event)
	handle := e.Handle
	if e.device != q.device {
		// A queue can wait only for events of its own context.
		if handle, err = cl.createUserEvent.create(q.device.context); err != nil {
			return err
		}
		finished := e.Done()
		defer func() {
			go func() {
				<-finished
				cl.setUserEventStatus.Quick(handle, complete) // it fails only if this device is lost
				cl.releaseEvent.release(handle)
			}()
		}()
	}
	if err := cl.barrier.quick(q.handle, 1, q.pass(handle), 0); err != nil {
		return err
	}
	q.follows = append(q.follows, e.mark)
	return nil
}
