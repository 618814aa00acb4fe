package kernels

import (
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/kernel"
)

// IndexCopy copies the slices of src, seen as [outer, len(index), inner], to where index says along the middle axis of
// out, seen as [outer, size, inner]. It runs once for each run of picks of each line, and takes those in order. If a
// line has several runs, last says which pick each place takes; otherwise it is empty.
//
//accel:elementwise uniform=size,inner,run
func IndexCopy[T kernel.Integer | int16 | dtype.Float16 | dtype.BFloat16](i kernel.Index, out, src []T, index []int64, last []int32, size, inner, run int) {
	picks, line, within := len(index), int(i)/inner, int(i)%inner
	runs := (picks + run - 1) / run
	outer, begin := line/runs, line%runs*run
	for pick := begin; pick < min(begin+run, picks); pick++ {
		place := kernel.Bound(int(index[pick]), size)
		if len(last) == 0 || int(last[place]) == pick {
			to := (outer*size+place)*inner + within
			_ = out[to] // an array that is never read would count as overwritten
			out[to] = src[(outer*picks+pick)*inner+within]
		}
	}
}

// LastPick finds for [IndexCopy] the last pick that names each place. A launch that resets those places comes first,
// and the others are never touched.
//
//accel:elementwise uniform=reset
func LastPick(pick kernel.Index, index int64, last []int32, reset bool) {
	place := kernel.Bound(int(index), len(last))
	if reset {
		kernel.AtomicExchange(last, place, 0)
	} else {
		kernel.AtomicMax(last, place, int32(pick))
	}
}
