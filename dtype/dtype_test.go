package dtype_test

import (
	"math"
	"testing"

	"github.com/accel/accel/dtype"
	. "github.com/accel/accel/internal/testing/testenv"
)

// Every Float16 survives a round trip, and each midpoint goes to its even neighbour.
func TestEveryFloat16(t *testing.T) {
	for h := range dtype.Float16(0x7bff) {
		low, high := h.Float32(), (h + 1).Float32()
		middle := (low + high) / 2
		got := [...]dtype.Float16{
			dtype.ToFloat16(low), dtype.ToFloat16(-low), dtype.ToFloat16(math.Nextafter32(middle, low)),
			dtype.ToFloat16(middle), dtype.ToFloat16(math.Nextafter32(middle, high)),
		}
		if want := [...]dtype.Float16{h, h | 0x8000, h, h + h&1, h + 1}; got != want || low >= high {
			t.Fatalf("around %#x: got %v, want %v", uint16(h), got, want)
		}
	}
}

func TestNames(t *testing.T) {
	for _, d := range dtype.All() {
		if got := Must(dtype.Parse(d.String())); got != d {
			t.Errorf("%s parses to %s", d, got)
		}
	}
	if got := Must(dtype.Parse("bfloat16")); got != dtype.Of[dtype.BFloat16]() {
		t.Errorf("bfloat16 parses to %s", got)
	}
	Fails(t, ErrorOf(dtype.Parse("f8")), nil, `"f8"`, "bf16")
}

func TestStoredNumbersKeepTheirMeanings(t *testing.T) {
	for i, name := range []string{"f64", "f32", "f16", "bf16", "i64", "i32", "u8", "bool", "i8", "i16", "u16", "u32", "u64"} {
		if got := dtype.DType(i + 1).String(); got != name {
			t.Errorf("number %d is %s, want %s", i+1, got, name)
		}
	}
}
