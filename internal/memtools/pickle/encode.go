package pickle

import (
	"encoding/binary"
	"io"
	"math"
	"math/bits"
	"strings"
)

const (
	frameHeader = 9
	frameTarget = 64 << 10
	batchSize   = 1000 // as Python's; PyTorch's viewer passes a batch as arguments to one call
)

// An Encoder writes one pickle of protocol 4, with only the opcodes that the unpickler in
// PyTorch's browser viewer knows. The first error of the writer is kept for [Encoder.Close].
type Encoder struct {
	w       io.Writer
	err     error
	frame   []byte // room for the header, and then the instructions
	strings map[string]Memo
	next    Memo
}

// A Memo names an object that has been written, for [Encoder.Recall].
type Memo uint32

// NewEncoder starts a pickle. The caller writes one value and closes the encoder.
func NewEncoder(w io.Writer) *Encoder {
	_, err := w.Write([]byte{opProto, 4})
	return &Encoder{w: w, err: err, frame: make([]byte, frameHeader, 2*frameTarget), strings: map[string]Memo{}}
}

// Close ends the pickle. It leaves the writer open.
func (e *Encoder) Close() error {
	e.frame = append(e.frame, opStop)
	e.flush()
	return e.err
}

func (e *Encoder) flush() {
	e.frame[0] = opFrame
	binary.LittleEndian.PutUint64(e.frame[1:], uint64(len(e.frame)-frameHeader))
	if e.err == nil {
		_, e.err = e.w.Write(e.frame)
	}
	e.frame = e.frame[:frameHeader]
}

// Bool writes True or False.
func (e *Encoder) Bool(b bool) {
	if b {
		e.frame = append(e.frame, opNewTrue)
	} else {
		e.frame = append(e.frame, opNewFalse)
	}
}

// Int writes an integer.
func (e *Encoder) Int(n int64) {
	switch {
	case n >= 0:
		e.Uint(uint64(n))
	case n >= math.MinInt32:
		e.frame = binary.LittleEndian.AppendUint32(append(e.frame, opBinInt), uint32(n))
	default:
		e.frame = binary.LittleEndian.AppendUint64(append(e.frame, opLong1, 8), uint64(n))
	}
}

// Uint writes an integer.
func (e *Encoder) Uint(n uint64) {
	switch {
	case n <= math.MaxUint8:
		e.frame = append(e.frame, opBinInt1, byte(n))
	case n <= math.MaxUint16:
		e.frame = append(e.frame, opBinInt2, byte(n), byte(n>>8))
	case n <= math.MaxInt32:
		e.frame = binary.LittleEndian.AppendUint32(append(e.frame, opBinInt), uint32(n))
	default:
		length := bits.Len64(n)/8 + 1 // with room for the sign
		e.frame = append(e.frame, opLong1, byte(length))
		for i := range length {
			e.frame = append(e.frame, byte(n>>(8*i)))
		}
	}
}

// Float writes a float.
func (e *Encoder) Float(f float64) {
	e.frame = binary.BigEndian.AppendUint64(append(e.frame, opBinFloat), math.Float64bits(f))
}

// String writes a string, or a reference if an equal one has been written. Bytes that are not
// UTF-8, which Python would refuse, become U+FFFD.
func (e *Encoder) String(s string) {
	if m, seen := e.strings[s]; seen {
		e.Recall(m)
		return
	}
	valid := strings.ToValidUTF8(s, "\uFFFD")
	if len(valid) <= math.MaxUint8 {
		e.frame = append(e.frame, opShortBinUnicode, byte(len(valid)))
	} else {
		e.frame = binary.LittleEndian.AppendUint32(append(e.frame, opBinUnicode), uint32(len(valid)))
	}
	e.frame = append(e.frame, valid...)
	e.strings[s] = e.Remember()
}

// Pair writes a tuple of two integers.
func (e *Encoder) Pair(a, b uint64) {
	e.Uint(a)
	e.Uint(b)
	e.frame = append(e.frame, opTuple2)
}

// List writes a list of n items, each of which item writes.
func (e *Encoder) List(n int, item func(i int)) {
	e.frame = append(e.frame, opEmptyList)
	for start := 0; start < n && e.err == nil; start += batchSize {
		e.frame = append(e.frame, opMark)
		for i := start; i < min(n, start+batchSize); i++ {
			item(i)
			if len(e.frame) >= frameTarget {
				e.flush()
			}
		}
		e.frame = append(e.frame, opAppends)
	}
}

// Dict writes a dictionary, whose keys and values fill writes in turn.
func (e *Encoder) Dict(fill func()) {
	e.frame = append(e.frame, opEmptyDict, opMark)
	fill()
	e.frame = append(e.frame, opSetItems)
}

// Key writes a key and returns e, with which to write its value.
func (e *Encoder) Key(name string) *Encoder {
	e.String(name)
	return e
}

// Remember names the value just written.
func (e *Encoder) Remember() Memo {
	e.frame = append(e.frame, opMemoize)
	e.next++
	return e.next - 1
}

// Recall writes a reference to an earlier value.
func (e *Encoder) Recall(m Memo) {
	if m <= math.MaxUint8 {
		e.frame = append(e.frame, opBinGet, byte(m))
	} else {
		e.frame = binary.LittleEndian.AppendUint32(append(e.frame, opLongBinGet), uint32(m))
	}
}
