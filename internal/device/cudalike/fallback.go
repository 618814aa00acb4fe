package cudalike

import (
	"errors"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/core/fallback"
)

// FallbackLog implements [fallback.Keeper].
func (d *device) FallbackLog() *fallback.Log { return &d.fallbacks }

// ForeseeFallbacks implements [fallback.Keeper].
func (d *device) ForeseeFallbacks(compileBackend string) {
	_, _ = d.toolchain(compileBackend) // without one, no kernel runs at any speed
	for _, element := range d.card.DTypes {
		if element.IsFloat() {
			d.blasOf(element)
		}
	}
}

// blasOf returns the library that multiplies matrices of a float type, or nil once it has noted why none does.
func (d *device) blasOf(element dtype.DType) *BLAS {
	if d.api.BLAS == nil {
		return nil
	}
	blas, err := d.blas()
	if err == nil && blas.Refusal != nil {
		err = blas.Refusal(element)
	}
	if err != nil {
		d.fallbacks.Note(fallback.NoBLAS, err)
		return nil
	}
	return blas
}

func (d *device) openBLAS() (*BLAS, error) {
	if d.avoidsBLAS {
		return nil, errors.New("ACCEL_NO_BLAS is set")
	}
	return d.api.BLAS(d.card)
}
