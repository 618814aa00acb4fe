package pickle

import (
	"errors"
	"fmt"
	"io"

	"github.com/accel/accel/internal/base/headroom"
)

// failure carries an error from deep in the decoder to [Decoder.Decode], as a panic.
type failure struct{ err error }

func fail(format string, args ...any) { panic(failure{fmt.Errorf(format, args...)}) }

// Grow is [headroom.Grow] during [Decoder.Decode], which returns its error. A [Folder] may call it.
func Grow[T any](s []T, n int) []T {
	if n <= cap(s)-len(s) {
		return s
	}
	grown, err := headroom.Grow(s, n)
	if err != nil {
		panic(failure{err})
	}
	return grown
}

// input is a buffered reader whose reads inline.
type input struct {
	source io.Reader
	buffer []byte // what has been read; buffer[next:] is yet to be decoded
	next   int
	before int64 // bytes dropped from the front of buffer
}

func (in *input) offset() int64 { return in.before + int64(in.next) }

func (in *input) byte() byte {
	if in.next == len(in.buffer) {
		in.fill(1)
	}
	in.next++
	return in.buffer[in.next-1]
}

// take returns the next n bytes, which are valid until the next read.
func (in *input) take(n int) []byte {
	if n > len(in.buffer)-in.next {
		in.fill(n)
	}
	in.next += n
	return in.buffer[in.next-n : in.next]
}

// takeCounted is take for a length that the pickle gave.
func (in *input) takeCounted(n uint64) []byte {
	if n > MaxString {
		fail("at byte %d is a string of %d bytes, and the limit is %d MiB", in.offset(), n, MaxString>>20)
	}
	return in.take(int(n))
}

func (in *input) fill(n int) {
	rest := in.buffer[in.next:]
	in.before, in.next = in.offset(), 0
	if in.before+int64(n) > headroom.Small { // for these bytes, a string of them, and the small objects that they make
		if err := headroom.Check[byte](2 * n); err != nil {
			panic(failure{err})
		}
	}
	if n > cap(in.buffer) {
		in.buffer = make([]byte, max(n, 64<<10))
	}
	in.buffer = in.buffer[:cap(in.buffer)]
	kept := copy(in.buffer, rest)
	read, err := io.ReadAtLeast(in.source, in.buffer[kept:], n-kept)
	in.buffer = in.buffer[:kept+read]
	switch end := in.before + int64(len(in.buffer)); {
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		fail("the file is truncated: the pickle breaks off after %d bytes", end)
	case err != nil:
		panic(failure{err})
	case end > MaxBytes:
		fail("the pickle is larger than the limit of %d GiB", MaxBytes>>30)
	}
}
