package bits_test

import (
	std "math/bits"
	"math/rand/v2"
	"testing"

	"github.com/accel/accel/internal/compiler/frontend/portable/bits"
)

type unsigned interface {
	uint | uint8 | uint16 | uint32 | uint64
}

// samples returns the neighbours of every power of two, their complements, and random words with zeros at both ends.
func samples[T unsigned](count int) []T {
	var words []T
	for i := range 64 {
		power := T(1) << i
		words = append(words, power-1, power, power+1, -power, ^power)
	}
	random := rand.New(rand.NewPCG(1, 0))
	for range count {
		word := T(random.Uint64())
		words = append(words, word, word>>random.IntN(64), word<<random.IntN(64))
	}
	return words
}

func unary[T unsigned, R comparable](t *testing.T, name string, f, standard func(T) R) {
	for _, x := range samples[T](5000) {
		if got, want := f(x), standard(x); got != want {
			t.Fatalf("%s(%#x) = %#v, want %#v", name, x, got, want)
		}
	}
}

func rotation[T unsigned](t *testing.T, name string, f, standard func(T, int) T) {
	for _, x := range samples[T](50) {
		for _, k := range samples[uint](50) {
			if got, want := f(x, int(k)), standard(x, int(k)); got != want {
				t.Fatalf("%s(%#x, %d) = %#x, want %#x", name, x, int(k), got, want)
			}
		}
	}
}

func binary[T unsigned](t *testing.T, name string, f, standard func(x, y T) (T, T)) {
	words := samples[T](50)
	for _, x := range words {
		for _, y := range words {
			var got, want [2]T
			got[0], got[1] = f(x, y)
			want[0], want[1] = standard(x, y)
			if got != want {
				t.Fatalf("%s of %#x and %#x = %#x, want %#x", name, x, y, got, want)
			}
		}
	}
}

func carrying[T unsigned](t *testing.T, name string, f, standard func(x, y, carry T) (T, T)) {
	for _, carry := range []T{0, 1} {
		binary(t, name, func(x, y T) (T, T) { return f(x, y, carry) }, func(x, y T) (T, T) { return standard(x, y, carry) })
	}
}

func TestCountsAndReversals(t *testing.T) {
	unary(t, "OnesCount", bits.OnesCount, std.OnesCount)
	unary(t, "OnesCount8", bits.OnesCount8, std.OnesCount8)
	unary(t, "OnesCount16", bits.OnesCount16, std.OnesCount16)
	unary(t, "OnesCount32", bits.OnesCount32, std.OnesCount32)
	unary(t, "OnesCount64", bits.OnesCount64, std.OnesCount64)
	unary(t, "Len", bits.Len, std.Len)
	unary(t, "Len8", bits.Len8, std.Len8)
	unary(t, "Len16", bits.Len16, std.Len16)
	unary(t, "Len32", bits.Len32, std.Len32)
	unary(t, "Len64", bits.Len64, std.Len64)
	unary(t, "LeadingZeros", bits.LeadingZeros, std.LeadingZeros)
	unary(t, "LeadingZeros8", bits.LeadingZeros8, std.LeadingZeros8)
	unary(t, "LeadingZeros16", bits.LeadingZeros16, std.LeadingZeros16)
	unary(t, "LeadingZeros32", bits.LeadingZeros32, std.LeadingZeros32)
	unary(t, "LeadingZeros64", bits.LeadingZeros64, std.LeadingZeros64)
	unary(t, "TrailingZeros", bits.TrailingZeros, std.TrailingZeros)
	unary(t, "TrailingZeros8", bits.TrailingZeros8, std.TrailingZeros8)
	unary(t, "TrailingZeros16", bits.TrailingZeros16, std.TrailingZeros16)
	unary(t, "TrailingZeros32", bits.TrailingZeros32, std.TrailingZeros32)
	unary(t, "TrailingZeros64", bits.TrailingZeros64, std.TrailingZeros64)
	unary(t, "Reverse", bits.Reverse, std.Reverse)
	unary(t, "Reverse8", bits.Reverse8, std.Reverse8)
	unary(t, "Reverse16", bits.Reverse16, std.Reverse16)
	unary(t, "Reverse32", bits.Reverse32, std.Reverse32)
	unary(t, "Reverse64", bits.Reverse64, std.Reverse64)
	unary(t, "ReverseBytes", bits.ReverseBytes, std.ReverseBytes)
	unary(t, "ReverseBytes16", bits.ReverseBytes16, std.ReverseBytes16)
	unary(t, "ReverseBytes32", bits.ReverseBytes32, std.ReverseBytes32)
	unary(t, "ReverseBytes64", bits.ReverseBytes64, std.ReverseBytes64)
}

func TestRotations(t *testing.T) {
	rotation(t, "RotateLeft", bits.RotateLeft, std.RotateLeft)
	rotation(t, "RotateLeft8", bits.RotateLeft8, std.RotateLeft8)
	rotation(t, "RotateLeft16", bits.RotateLeft16, std.RotateLeft16)
	rotation(t, "RotateLeft32", bits.RotateLeft32, std.RotateLeft32)
	rotation(t, "RotateLeft64", bits.RotateLeft64, std.RotateLeft64)
}

func TestArithmetic(t *testing.T) {
	carrying(t, "Add", bits.Add, std.Add)
	carrying(t, "Add32", bits.Add32, std.Add32)
	carrying(t, "Add64", bits.Add64, std.Add64)
	carrying(t, "Sub", bits.Sub, std.Sub)
	carrying(t, "Sub32", bits.Sub32, std.Sub32)
	carrying(t, "Sub64", bits.Sub64, std.Sub64)
	binary(t, "Mul", bits.Mul, std.Mul)
	binary(t, "Mul32", bits.Mul32, std.Mul32)
	binary(t, "Mul64", bits.Mul64, std.Mul64)
}
