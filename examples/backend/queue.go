package backend

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/driver/hostkernel"
)

// queue finishes its work before each call returns. It needs no lock: calls on one queue never overlap.
type queue struct{ faults []driver.Fault }

func (*queue) Copy(dst, src driver.Span) error {
	copy(bytesOf(dst), bytesOf(src))
	return nil
}

func (*queue) Fill(dst driver.Span, pattern uint64, width int) error {
	element := binary.LittleEndian.AppendUint64(nil, pattern)[:width]
	for chunk := range slices.Chunk(bytesOf(dst), width) {
		copy(chunk, element)
	}
	return nil
}

// Launch keeps a kernel's failure for Faults. An error from Launch itself would say that nothing had run.
func (q *queue) Launch(p driver.Program, calls []driver.Call, tag uint64) error {
	for _, call := range calls {
		if err := hostkernel.Run(p.Kernel(), call, contents); err != nil {
			q.faults = append(q.faults, driver.Fault{Tag: tag, Kernel: p.Kernel(), Err: err})
			break
		}
	}
	return nil
}

func (*queue) Record(e driver.Event) error {
	e.(*event).recorded = time.Now()
	return nil
}

func (*queue) Wait(driver.Event) error { return nil }

func (q *queue) Faults() ([]driver.Fault, error) {
	faults := q.faults
	q.faults = nil
	return faults, nil
}
