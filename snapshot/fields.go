package snapshot

import (
	"fmt"
	"math"

	"github.com/accel/accel/internal/memtools/pickle"
)

// maxSize bounds the size of anything that exists, far enough below 2^63 for sums to be safe.
const maxSize = 1 << 52

// fields reads the known keys of one dictionary. A missing key, or None, reads as zero. The first
// value of a wrong type is noted in fault.
type fields struct {
	decoder *pickle.Decoder
	values  [keyCount]pickle.Value
	present uint64 // a bit for each key in values
	fault   string
}

func (f *fields) load(pairs []pickle.Value) {
	f.present, f.fault = 0, ""
	for i := 0; i < len(pairs); i += 2 {
		if k := pairs[i]; k.Kind() == pickle.String && k.Index() < int(keyCount) && !pairs[i+1].IsNil() {
			f.values[k.Index()] = pairs[i+1]
			f.present |= 1 << k.Index()
		}
	}
}

func (f *fields) has(k key) bool { return f.present&(1<<k) != 0 }

func (f *fields) get(k key) pickle.Value {
	if !f.has(k) {
		return 0
	}
	return f.values[k]
}

func (f *fields) fail(fault string) {
	if f.fault == "" {
		f.fault = fault
	}
}

func (f *fields) failType(k key, want string) {
	f.fail(fmt.Sprintf("%q is %s, not %s", keyNames[k], describe(f.values[k]), want))
}

func (f *fields) integer(k key) (bits uint64, negative bool) {
	switch v := f.get(k); {
	case v.IsInt():
		return f.decoder.Int(v)
	case v == 0:
	case v.Kind() == pickle.Float: // as after a trip through another language's JSON
		if x := f.decoder.Float(v); x == math.Trunc(x) && math.Abs(x) <= 1<<53 {
			return uint64(int64(x)), x < 0
		}
		fallthrough
	default:
		f.failType(k, "an integer")
	}
	return 0, false
}

// handle reads an address or a stream, which a vendor may have stored as signed.
func (f *fields) handle(k key) uint64 {
	bits, _ := f.integer(k)
	return bits
}

// clamped reads an integer into the range of int64.
func (f *fields) clamped(k key) int64 {
	bits, negative := f.integer(k)
	if !negative {
		bits = min(bits, math.MaxInt64)
	}
	return int64(bits)
}

func (f *fields) bounded(k key, limit int64) int64 {
	n := f.clamped(k)
	if n < 0 || n > limit {
		f.fail(fmt.Sprintf("%q is %d, outside 0 to %d", keyNames[k], n, limit))
		return 0
	}
	return n
}

func (f *fields) size(k key) int64 { return f.bounded(k, maxSize) }

func (f *fields) device() int { return int(f.bounded(keyDevice, maxDevices-1)) }

func (f *fields) text(k key) string {
	if f.has(k) && f.values[k].Kind() != pickle.String {
		f.failType(k, "a string")
	}
	return f.label(k)
}

// label reads a string that nothing depends on, and ignores a value of another type.
func (f *fields) label(k key) string {
	if v := f.get(k); v.Kind() == pickle.String {
		return f.decoder.Text(v)
	}
	return ""
}

func (f *fields) flag(k key) bool {
	if v := f.get(k); v.Kind() == pickle.Bool {
		return v.Index() != 0
	}
	return f.handle(k) != 0
}
