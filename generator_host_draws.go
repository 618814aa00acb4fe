package accel

import (
	"math"
	"unsafe"

	"github.com/accel/accel/kernel"
)

// Uniform32 fills dst from [low, high), as torch.rand and uniform_ do.
func (g *HostGenerator) Uniform32(dst []float32, low, high float32) error {
	return g.with("HostGenerator.Uniform32", func(s *twisterState) error { return hostUniform(s, dst, low, high) })
}

// Uniform64 is Uniform32 for float64.
func (g *HostGenerator) Uniform64(dst []float64, low, high float64) error {
	return g.with("HostGenerator.Uniform64", func(s *twisterState) error { return hostUniform(s, dst, low, high) })
}

// Normal32 fills dst as torch.randn and normal_ do. The last bit or two may differ
// from PyTorch's, as they do between its own builds.
func (g *HostGenerator) Normal32(dst []float32, mean, std float32) error {
	return g.with("HostGenerator.Normal32", func(s *twisterState) error { return hostNormal(s, dst, mean, std) })
}

// Normal64 is Normal32 for float64.
func (g *HostGenerator) Normal64(dst []float64, mean, std float64) error {
	return g.with("HostGenerator.Normal64", func(s *twisterState) error { return hostNormal(s, dst, mean, std) })
}

// Integers fills dst from low up to high, as torch.randint does.
func (g *HostGenerator) Integers(dst []int64, low, high int64) error {
	return g.with("HostGenerator.Integers", func(s *twisterState) error {
		if low >= high {
			return invalid("the range [%d, %d) is empty", low, high)
		}
		span := uint64(high - low)
		for i := range dst {
			if span >= 1<<28 {
				dst[i] = low + int64(s.next64()%span)
			} else {
				dst[i] = low + int64(uint64(s.next32())%span)
			}
		}
		return nil
	})
}

// Permutation fills dst with the numbers below its length, as torch.randperm does.
func (g *HostGenerator) Permutation(dst []int64) error {
	return g.with("HostGenerator.Permutation", func(s *twisterState) error {
		for i := range dst {
			dst[i] = int64(i)
		}
		for i := range len(dst) - 1 {
			other := i + int(s.next32())%(len(dst)-i)
			dst[i], dst[other] = dst[other], dst[i]
		}
		return nil
	})
}

func hostUnit[T kernel.Float](s *twisterState) T {
	if unsafe.Sizeof(T(0)) == 4 {
		return T(s.next32()&(1<<24-1)) * 0x1p-24
	}
	return T(s.next64()&(1<<53-1)) * 0x1p-53
}

func scaled[T kernel.Float](x, factor, shift T) T {
	return T(x*factor) + shift //nolint:unconvert // it keeps Go from fusing the two operations
}

func hostUniform[T kernel.Float](s *twisterState, dst []T, low, high T) error {
	if span := float64(high - low); !(span >= 0) || math.IsInf(span, 0) {
		return invalid("the range [%v, %v) is reversed or not finite", low, high)
	}
	for i := range dst {
		x := scaled(hostUnit[T](s), high-low, low)
		if x == high {
			x = low
		}
		dst[i] = x
	}
	return nil
}

func hostNormal[T kernel.Float](s *twisterState, dst []T, mean, std T) error {
	const group = 16
	if std < 0 || kernel.IsNaN(std) {
		return invalid("the standard deviation %v is negative or NaN", std)
	}
	if len(dst) < group {
		for i := range dst {
			dst[i] = T(scaled(s.nextNormal(), float64(std), float64(mean)))
		}
		return nil
	}

	fill := func(part []T) {
		for i := range part {
			part[i] = hostUnit[T](s)
		}
		for ; len(part) >= group; part = part[group:] {
			for i := range group / 2 {
				radius := kernel.Sqrt(-2 * kernel.Log(1-part[i]))
				angle := 2 * math.Pi * part[i+group/2]
				part[i] = scaled(radius*kernel.Cos(angle), std, mean)
				part[i+group/2] = scaled(radius*kernel.Sin(angle), std, mean)
			}
		}
	}
	fill(dst)
	if len(dst)%group != 0 {
		fill(dst[len(dst)-group:])
	}
	return nil
}

// nextNormal makes normals in pairs, and keeps the second for the next call.
func (s *twisterState) nextNormal() float64 {
	if s.HasSpare != 0 {
		spare := s.Spare
		s.Spare, s.HasSpare = 0, 0
		return spare
	}
	angle := 2 * math.Pi * hostUnit[float64](s)
	radius := math.Sqrt(-2 * math.Log1p(-hostUnit[float64](s)))
	s.Spare = radius * math.Sin(angle)
	s.HasSpare = 1
	return radius * math.Cos(angle)
}
