package drivertest

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/ops/accuracy"
	"github.com/accel/accel/kernel"
)

// randomSamples is how many elements follow those of the edge values.
const randomSamples = 1001

// sampleArguments returns the arguments of each element. The first two inputs begin with every pair of edge values.
func sampleArguments(params []kernel.Param) [][]accuracy.Value {
	var inputs []int
	for i, p := range params {
		if p.Role == kernel.Element && p.Read {
			inputs = append(inputs, i)
		}
	}
	crossed := inputs[:min(len(inputs), 2)]
	pairs := 1
	for _, i := range crossed {
		pairs *= len(edgeValues(params[i].DType))
	}

	source := rand.New(rand.NewPCG(2, 3))
	samples := make([][]accuracy.Value, pairs+randomSamples)
	for element := range samples {
		samples[element] = make([]accuracy.Value, len(params))
	}
	period := 1
	for i, p := range params {
		column := make([]accuracy.Value, len(samples))
		for element := range column {
			column[element] = randomValue(source, p.DType)
		}
		if p.Role == kernel.Uniform {
			column = slices.Repeat([]accuracy.Value{uniformValue(source, p.DType)}, len(samples))
		}
		if slices.Contains(crossed, i) {
			edges := edgeValues(p.DType)
			for element := range pairs {
				column[element] = edges[element/period%len(edges)]
			}
			period *= len(edges)
		}
		for element, stored := range decodeValues(p.DType, encodeValues(p.DType, column)) {
			samples[element][i] = stored
		}
	}
	return samples
}

// uniformValue suits a rate, a decay or a count.
func uniformValue(source *rand.Rand, element dtype.DType) accuracy.Value {
	if element.IsFloat() {
		return accuracy.Float(0.25 + source.Float64()/2)
	}
	return accuracy.Integer(3)
}

// floatRange returns the smallest and the largest positive number of the type that a float is computed in.
func floatRange(element dtype.DType) (smallest, largest float64) {
	if element == dtype.F64 {
		return math.SmallestNonzeroFloat64, math.MaxFloat64
	}
	return math.SmallestNonzeroFloat32, math.MaxFloat32
}

func edgeValues(element dtype.DType) (edges []accuracy.Value) {
	if !element.IsFloat() {
		signBit := int64(1) << (8*element.Size() - 1)
		for _, x := range []int64{0, 1, -1, 2, -3, 255, 256, 65520, 1<<24 + 1, signBit, signBit - 1} {
			edges = append(edges, accuracy.Integer(x))
		}
		return edges
	}
	smallest, largest := floatRange(element)
	smallestNormal := smallest / accuracy.ULP(element.Wide(), 1)
	nearOverflow := math.Log(largest) - 0.1
	for _, x := range []float64{
		0, math.Copysign(0, -1), 1, -1, 0.5, -2.5, 1e-5, -1e-30, 20, -20, 88, -100, 255, 256, 65520, 3e9, -1e19, 3e19,
		smallest, -smallestNormal, largest, nearOverflow, math.Inf(1), math.Inf(-1), math.NaN(),
	} {
		edges = append(edges, accuracy.Float(x))
	}
	return edges
}

// randomValue draws from every magnitude, and more often from where the maths functions are hard.
func randomValue(source *rand.Rand, element dtype.DType) accuracy.Value {
	switch {
	case element == dtype.Bool:
		return accuracy.Integer(source.Int64N(2))
	case !element.IsFloat():
		return accuracy.Integer(int64(source.Uint64()) >> source.IntN(64))
	}
	smallest, largest := floatRange(element)
	lowest, highest := math.Ilogb(smallest), math.Ilogb(largest)
	sign := float64(1 - 2*source.IntN(2))
	var x float64
	switch source.IntN(8) {
	case 0, 1: // any exponent, those of the subnormals too
		x = sign * math.Ldexp(1+source.Float64(), lowest+source.IntN(highest-lowest+1))
	case 2: // all for which Exp is neither 0 nor infinite
		x = sign * source.Float64() * float64(lowest) * math.Ln2
	case 3: // the tails of Erfc and Tanh
		x = sign * source.Float64() * 40
	case 4: // near the zero of Log, and the pole of Log1p
		x = sign * (1 + math.Ldexp(source.NormFloat64(), -source.IntN(30)))
	case 5: // near the zeros of Sin and Cos
		x = sign * math.Pi / 2 * float64(1+source.IntN(1<<source.IntN(24)))
	default:
		x = 2 * source.NormFloat64()
	}
	return accuracy.Float(x)
}
