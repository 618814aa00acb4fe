// Montecarlo prices an Asian option with a kernel that draws its own random numbers. A seed gives the same paths on
// every device.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"math"

	"github.com/accel/accel"
	_ "github.com/accel/accel/backend/all"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/examples/montecarlo/kernels"
	"github.com/accel/accel/tensor"
)

func main() {
	device := flag.String("device", "", "the device, such as cpu or opencl:1 (default: the best one)")
	paths := flag.Int("paths", 1<<20, "paths to follow")
	seed := flag.Uint64("seed", 1, "the seed of the device's generator")
	flag.Parse()
	log.SetFlags(0)

	dev, err := accel.OpenDevice(*device)
	if err != nil {
		log.Fatal(err)
	}
	dev.Generator().ManualSeed(*seed)
	option := kernels.Option{Spot: 100, Strike: 100, Rate: 0.05, Volatility: 0.2, Years: 1, Dates: 52}
	value, standardError, err := price(context.Background(), dev.DefaultStream(), option, *paths)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("the option is worth %.3f, give or take %.3f, on %s\n", value, standardError, dev)
}

// price follows at least so many paths.
func price(ctx context.Context, s *accel.Stream, option kernels.Option, paths int) (value, standardError float64, err error) {
	groups := max((paths+kernels.PathsPerGroup-1)/kernels.PathsPerGroup, 2)
	var means []float32
	err = tensor.Do(s, func(t *tensor.Scope) {
		onDevice := t.Empty(dtype.F32, groups)
		t.Fail(kernels.LaunchPayoffs(t, groups, tensor.As[float32](onDevice), option, nil)) // nil is the device's generator
		means, err = tensor.Read[float32](ctx, s, onDevice)
		t.Fail(err)
	})

	var mean, variance float64
	for _, x := range means {
		mean += float64(x) / float64(groups)
	}
	for _, x := range means {
		variance += math.Pow(float64(x)-mean, 2) / float64(groups-1)
	}
	discount := math.Exp(float64(-option.Rate * option.Years))
	return discount * mean, discount * math.Sqrt(variance/float64(groups)), err
}
