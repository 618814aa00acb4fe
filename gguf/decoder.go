package gguf

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"github.com/accel/accel/internal/core/apierror"
)

const (
	maxHeaderSize = 100_000_000
	maxNesting    = 16 // of arrays
)

var le = binary.LittleEndian

// decoder reads a header's fields. It keeps the first error, after which it gives zeros.
type decoder struct {
	r      io.Reader
	offset int
	field  bytes.Buffer // the bytes that have been read of the present field
	err    error
}

func (d *decoder) failf(format string, args ...any) {
	if d.err == nil {
		d.err = apierror.Invalid(format, args...)
	}
}

// take adds size bytes to the field. It takes no more memory than the file has bytes, whatever the size.
func (d *decoder) take(size int) {
	const step = 64 << 10
	if size > maxHeaderSize-d.offset {
		d.failf("the header goes past its limit of %d bytes", maxHeaderSize)
	}
	for size > 0 && d.err == nil {
		d.field.Grow(min(size, step))
		part := d.field.AvailableBuffer()[:min(size, step)]
		n, err := io.ReadFull(d.r, part)
		d.field.Write(part[:n])
		d.offset += n
		size -= n
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			d.failf("the file is cut short: it ends in its header, after %d bytes", d.offset)
		} else {
			d.err = err
		}
	}
}

// unsigned reads an integer of up to 8 bytes.
func (d *decoder) unsigned(size int) uint64 {
	start := d.field.Len()
	d.take(size)
	if d.err != nil {
		return 0
	}
	return unsignedOf(d.field.Bytes()[start:])
}

func unsignedOf[Bytes string | []byte](littleEndian Bytes) uint64 {
	var padded [8]byte
	copy(padded[:], littleEndian)
	return le.Uint64(padded[:])
}

func (d *decoder) uint32() uint32 { return uint32(d.unsigned(4)) }
func (d *decoder) uint64() uint64 { return d.unsigned(8) }

// count reads the number of some items, and refuses it if that many of the least size would not fit in a header.
func (d *decoder) count(items string, leastSize int) int {
	n := d.uint64()
	if n > uint64((maxHeaderSize-d.offset)/leastSize) {
		d.failf("%d %s would take the header past its limit of %d bytes", n, items, maxHeaderSize)
		return 0
	}
	return int(n)
}

func (d *decoder) text() string { return d.value(kindString)[lengthSize:] }

func (d *decoder) kind() kind {
	k := kind(d.uint32())
	if int(k) >= len(kinds) {
		d.failf("its type %d is not one of the format's", k)
		return kindUint8
	}
	return k
}

// value starts a field, and returns it as it is encoded. After an error that is an empty string's encoding.
func (d *decoder) value(k kind) string {
	d.field.Reset()
	d.takeValue(k, 0)
	if d.err != nil {
		return string(make([]byte, lengthSize))
	}
	return d.field.String()
}

func (d *decoder) takeValue(k kind, depth int) {
	switch k {
	case kindString:
		d.take(d.count("bytes of text", 1))
	case kindArray:
		d.takeArray(depth + 1)
	default:
		d.take(kinds[k].leastSize)
	}
}

func (d *decoder) takeArray(depth int) {
	if depth > maxNesting {
		d.failf("its arrays are nested more than %d deep, which is the limit", maxNesting)
	}
	element := d.kind()
	count := d.count("elements", kinds[element].leastSize)
	if element.hasFixedSize() {
		d.take(count * kinds[element].leastSize)
		return
	}
	for i := 0; i < count && d.err == nil; i++ {
		d.takeValue(element, depth)
	}
}
