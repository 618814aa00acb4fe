package main

import (
	"context"
	"errors"

	"github.com/accel/accel/comm"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/tensor"
)

// across returns a step in which each rank takes its share of the batch. They start from the same seed and apply the
// same sum of their gradients, so their weights stay the same.
func (tr *trainer) across(local stepFunc) stepFunc {
	rank := tr.ranks.Rank()
	size := tr.ranks.Size()
	if size == 1 {
		return local
	}
	return func(t *tensor.Scope, batch *tensor.Tensor) {
		if share := batch.Slice(0, batch.Len()*rank/size, batch.Len()*(rank+1)/size); share.Len() > 0 {
			local(t, share)
			t.Into(tr.allGrads).Mul(tr.allGrads, tensor.Scalar(float64(share.Len())/float64(batch.Len())))
		} else {
			t.Copy(tr.allGrads, tensor.Scalar(0))
		}
		tr.ranks.AllReduce(t, tr.allGrads, comm.Sum)
		tr.update(t)
	}
}

// checkInStep fails the scope unless this rank has the very weights that rank 0 has.
func (tr *trainer) checkInStep(ctx context.Context, t *tensor.Scope) {
	differences := t.Zeros(dtype.I64)
	for _, own := range tr.net.parameters() {
		first := tr.ranks.Broadcast(t, t.Clone(own), 0)
		t.Into(differences).Add(differences, t.Sum(t.NotEqual(own, first)))
	}
	if value(ctx, t, differences) > 0 {
		t.Fail(errors.New("this rank's weights differ from rank 0's; do all ranks have the same flags, files and kind of device?"))
	}
}
