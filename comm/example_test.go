package comm_test

import (
	"context"
	"fmt"
	"log"
	"sync"

	"github.com/accel/accel"
	"github.com/accel/accel/comm"
	"github.com/accel/accel/tensor"
)

func ExampleInProcess() {
	dev, err := accel.OpenDevice("cpu")
	if err != nil {
		log.Fatal(err)
	}
	groups, err := comm.InProcess([]*accel.Device{dev, dev}, comm.Options{})
	if err != nil {
		log.Fatal(err)
	}

	var ranks sync.WaitGroup
	for _, g := range groups {
		ranks.Go(func() {
			ctx := context.Background()
			s, err := g.Device().NewStream(accel.StreamOptions{}) // ranks that wait for each other cannot share one
			if err != nil {
				log.Fatal(err)
			}
			defer s.Close()
			if err := tensor.Do(s, func(t *tensor.Scope) {
				x := tensor.Upload(t, []float32{float32(g.Rank()), 10}, 2)
				fmt.Println(tensor.Read[float32](ctx, s, g.AllReduce(t, x, comm.Sum)))
			}); err != nil {
				log.Fatal(err)
			}
			if err := g.Leave(ctx); err != nil {
				log.Fatal(err)
			}
		})
	}
	ranks.Wait()
	// Output:
	// [1 20] <nil>
	// [1 20] <nil>
}
