// Package v1 has kernels as the first release generated them. Neither file is ever changed or generated again.
package v1

import (
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/kernel"
)

// Flow has a loop, a switch, a local array and a helper with two results.
//
//accel:elementwise
func Flow(x int32) int32 {
	var digits [4]int32
	for i := range digits {
		x, digits[i] = split(x)
	}
	var sum int32
	for i := 0; ; i++ {
		if i == len(digits) {
			break
		} else if digits[i] == 0 {
			continue
		}
		switch digits[i] % 3 {
		case 0, -1:
			sum ^= digits[i] << i
		default:
			sum -= ^digits[i] >> 1 &^ 8
		}
	}
	return sum | min(x, 3)&max(-x, 1)
}

func split(x int32) (rest, digit int32) { return x / 10, x % 10 }

// Maths has a type parameter, an index, a pointer, a uniform, conversions and each function of package kernel.
//
//accel:elementwise uniform=scale
func Maths[T kernel.Float](i kernel.Index, sum *T, x, scale T) {
	y := kernel.Abs(x)
	add(sum, kernel.Exp(-y)+kernel.Log(y+1)+kernel.Log1p(y)+kernel.Sqrt(y)+kernel.Pow(y, 0.5)+kernel.Sin(x)+kernel.Cos(x))
	add(sum, kernel.Tanh(x)+kernel.Erf(x)+kernel.Erfc(y)+kernel.Floor(x)+kernel.Ceil(x)+kernel.Round(x))
	add(sum, kernel.Convert[T](kernel.Convert[dtype.BFloat16](x))+kernel.Convert[T](kernel.Convert[dtype.Float16](x)))
	add(sum, kernel.Select(!kernel.IsNaN(x) && x < kernel.Inf[T]() || y > 1, scale*T(i), 0)+T(kernel.Saturate[uint8](x)))
}

func add[T kernel.Float](sum *T, term T) { *sum += term }

// Reverse reverses each group's elements through shared memory, and gathers figures of them with each atomic.
//
//accel:group size=8
func Reverse(g kernel.Group, x, figures []int32) {
	var run [8]int32
	for item := range g.Size {
		run[item] = x[kernel.Bound(g.Index*g.Size+item, len(x))]
	}
	for item := range g.Size {
		x[g.Index*g.Size+item] = run[g.Size-1-item]
		kernel.AtomicAdd(figures, 0, run[item])
		kernel.AtomicMin(figures, 1, run[item])
		kernel.AtomicMax(figures, 2, run[item])
		kernel.AtomicExchange(figures, 3, int32(g.Count))
		kernel.AtomicCompareExchange(figures, 4, 0, 7)
	}
}
