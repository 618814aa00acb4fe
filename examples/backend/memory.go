package backend

import (
	"unsafe"

	"github.com/accel/accel/driver"
)

// memory is one allocation. Its address is made up: accel compares addresses and never follows one.
type memory struct {
	address uint64
	bytes   []byte
}

func (m *memory) Address() uint64 { return m.address }

func (m *memory) Bytes() []byte { return m.bytes }

// alignedBytes returns size bytes that are aligned for any element.
func alignedBytes(size int) []byte {
	words := make([]uint64, (size+7)/8)
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(words))), size)
}

func contents(m driver.Memory) []byte { return m.(*memory).bytes }

func bytesOf(s driver.Span) []byte { return contents(s.Memory)[s.Offset:][:s.Size] }
