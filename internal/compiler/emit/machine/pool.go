package machine

import (
	"encoding/binary"
	"math"

	"github.com/accel/accel/internal/compiler/ssa"
)

// Pool holds a function's constants, each once and as a whole vector.
type Pool struct {
	VectorSize int // in bytes
	Bytes      []byte

	offsets map[words]int
}

// words are the contents of the longest vector. A shorter one has the first of them.
type words [8]uint64

// Vector returns the offset of the one of a type that has those bits in each lane.
func (p *Pool) Vector(t ssa.Type, bits func(lane int) uint64) int {
	var contents words
	for i := range contents {
		if t.Bits() == 64 {
			contents[i] = bits(i)
		} else {
			contents[i] = bits(2*i+1)<<32 | bits(2*i)&math.MaxUint32
		}
	}
	if offset, ok := p.offsets[contents]; ok {
		return offset
	}
	if p.offsets == nil {
		p.offsets = map[words]int{}
	}
	offset := len(p.Bytes)
	p.offsets[contents] = offset
	for _, word := range contents[:p.VectorSize/8] {
		p.Bytes = binary.LittleEndian.AppendUint64(p.Bytes, word)
	}
	return offset
}
