package bench

import (
	"testing"

	"github.com/accel/accel"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/tensor"
)

// BenchmarkRows is "accel bench" in a form that -cpuprofile can look into.
func BenchmarkRows(b *testing.B) {
	for _, row := range All {
		b.Run(row.Name, func(b *testing.B) {
			s := Must(accel.OpenDevice("cpu")).DefaultStream()
			OK(b, tensor.Do(s, func(t *tensor.Scope) {
				held := &setup{Scope: t, ctx: b.Context()}
				defer held.free()
				round, units := row.prepare(held)
				OK(b, s.Synchronize(b.Context()))
				b.ResetTimer()
				for range b.N {
					round()
				}
				OK(b, s.Synchronize(b.Context()))
				b.ReportMetric(units*float64(b.N)/b.Elapsed().Seconds(), row.Unit)
			}))
		})
	}
}
