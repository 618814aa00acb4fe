package kernels

import (
	"errors"
	"fmt"
	"slices"

	"github.com/accel/accel/internal/base/fault"
	"github.com/accel/accel/kernel"
)

// A draw with replacement is a raffle: each class has a whole number of tickets, so that their running sums are exact
// and a weight of zero can never win. A draw without it is a race, in which each class takes an exponential time at
// the rate of its weight, and they are drawn as they finish.

// require faults unless the condition holds. [Explain] says what that means for each kernel that calls it.
func require(condition bool, position int) {
	_ = kernel.Bound(position, kernel.Select(condition, position+1, 0))
}

// Explain returns the cause of a fault of k, or what that means if it is a failure of [require].
func Explain(k *kernel.Kernel, cause error) error {
	failed, isCheck := errors.AsType[fault.Error](cause)
	switch {
	case !isCheck:
	case slices.Contains(RaffleTicketsKernel, k) || slices.Contains(RaceRatesKernel, k):
		return fmt.Errorf("the weights of Multinomial must be finite, not negative, and not all zero in a row; see the row that has element %d", failed.Index)
	case k == RaceWinnersKernel:
		return fmt.Errorf("a row of Multinomial has fewer weights above zero than are drawn without replacement; see the row that has draw %d", failed.Index)
	}
	return cause
}

// shareOf checks a weight, and returns it as a part of the largest of its row.
func shareOf[T kernel.Float](i kernel.Index, weight T, largest []T, width int) float32 {
	peak := largest[int(i)/width]
	require(weight >= 0 && peak > 0 && peak < kernel.Inf[T](), int(i))
	return float32(weight / peak)
}

// RaffleTickets gives the largest weight of a row 2^(61-spareBits) tickets, and the others theirs in proportion. A row
// has under 2^spareBits of them, so its total fits.
//
//accel:elementwise uniform=width,spareBits
func RaffleTickets[T kernel.Float](i kernel.Index, weight T, largest []T, width, spareBits int) int64 {
	const fractionBits, bias = 23, 127
	// Many devices would convert a float to so long an integer one at a time.
	bits := kernel.Float32bits(shareOf(i, weight, largest, width))
	significand, exponent := bits&(1<<fractionBits-1)|1<<fractionBits, bits>>fractionBits&0xff
	return int64(uint64(significand) << (61 - fractionBits) >> (bias - exponent + uint32(spareBits)))
}

// highProduct returns the upper 64 bits of a*b.
func highProduct(a, b uint64) uint64 {
	const lowHalf = 1<<32 - 1
	upper := (a>>32)*(b&lowHalf) + (a&lowHalf)*(b&lowHalf)>>32
	middle := (a&lowHalf)*(b>>32) + upper&lowHalf
	return (a>>32)*(b>>32) + upper>>32 + middle>>32
}

// raffle returns the class that holds a random ticket, in the row of running sums that starts at row.
func raffle(sums []int64, row, width int, bits uint64) int64 {
	ticket := int64(highProduct(bits, uint64(sums[row+width-1])))
	class := 0
	for left := width; left > 1; left -= left >> 1 {
		class += kernel.Select(sums[row+class+left>>1-1] <= ticket, left>>1, 0)
	}
	return int64(class)
}

// Raffle draws count classes for each row of sums, which are the running sums of their tickets, with 64 bits an element.
//
//accel:elementwise uniform=seed,first,width,count
func Raffle(i kernel.Index, out []int64, seed, first int64, sums []int64, width, count int) {
	w0, w1, w2, w3 := block(i, seed, first)
	even, odd := 2*int(i), min(2*int(i)+1, len(out)-1)
	put(out, even, raffle(sums, even/count*width, width, join(w0, w1)))
	put(out, even+1, raffle(sums, odd/count*width, width, join(w2, w3)))
}

// RaceRates scales the weights of a row so that each speed will be finite, and normal unless its weight is zero.
//
//accel:elementwise uniform=width
func RaceRates[T kernel.Float](i kernel.Index, weight T, largest []T, width int) float32 {
	const highest, lowest = 0x1p90, 0x1p-120
	return kernel.Select(weight > 0, max(shareOf(i, weight, largest, width)*highest, lowest), 0)
}

// speed returns the reciprocal of a runner's time. Winners have the shortest times, so those have the finest steps.
func speed(rates []float32, runner int, word uint32) float32 {
	const belowOne = 1 - 0x1p-24
	unit := min((float32(int32(word>>1))+0.5)*0x1p-31, belowOne)
	return rates[min(runner, len(rates)-1)] / -kernel.Log1p(-unit)
}

// Race draws the speed of each class, which is zero only if its rate is.
//
//accel:elementwise uniform=seed,first
func Race(i kernel.Index, out []float32, seed, first int64, rates []float32) {
	w0, w1, w2, w3 := block(i, seed, first)
	put(out, 4*int(i), speed(rates, 4*int(i), w0))
	put(out, 4*int(i)+1, speed(rates, 4*int(i)+1, w1))
	put(out, 4*int(i)+2, speed(rates, 4*int(i)+2, w2))
	put(out, 4*int(i)+3, speed(rates, 4*int(i)+3, w3))
}

// RaceWinners returns the first count of each row of ranked classes, which has width of them, and checks that each ran.
//
//accel:elementwise uniform=width,count
func RaceWinners(i kernel.Index, speeds []float32, classes []int64, width, count int) int64 {
	at := int(i)/count*width + int(i)%count
	require(speeds[at] > 0, int(i))
	return classes[at]
}
