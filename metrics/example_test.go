package metrics_test

import (
	"fmt"
	"log"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/accel/accel"
	"github.com/accel/accel/metrics"
)

func ExampleNewCollector() {
	dev, err := accel.OpenDevice("cpu")
	if err != nil {
		log.Panic(err)
	}
	registry := prometheus.NewRegistry() // serve it with promhttp
	registry.MustRegister(metrics.NewCollector(dev))
	families, err := registry.Gather()
	fmt.Println(families[0].GetName(), err)
	// Output: accel_device_capacity_bytes <nil>
}
