package optim

import (
	"context"
	"fmt"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/core/layout"
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/tensor"
)

// masterSlot names a master weight in a parameter's state, where it comes last.
const masterSlot = "master"

// WithMasterWeights returns the config, keeping an F32 copy of each F16 or BF16 parameter. A step updates that master
// and then rounds it into the parameter, so that steps too small for 16 bits still add up.
//
// [New] copies the parameters, and from then on each step overwrites them. So to change one yourself, also change its
// master, which [Optimizer.Tensors] names as in "0.master".
func WithMasterWeights(config Config) Config { return masterConfig{config} }

type masterConfig struct{ inner Config }

func (c masterConfig) rule() (rule, error) {
	r, err := ruleOf(c.inner)
	r.keepsMasters = true
	return r, err
}

// master is the F32 copy of a 16-bit parameter.
type master struct {
	weights, param *tensor.Tensor
	memory         *accel.Buffer // the parameter's
}

// addMaster makes that of the next parameter.
func (o *Optimizer) addMaster(t *tensor.Scope, p *tensor.Tensor) *tensor.Tensor {
	memory, err := p.Buffer()
	if err == nil && p.Len() > 0 && layout.MayAlias(p.Shape(), p.Strides()) {
		err = fmt.Errorf("%w: the strides of parameter %d reach an element twice", accel.ErrOverlap, len(o.state))
	}
	t.Fail(err)
	weights := t.Keep(t.Cast(p, dtype.F32))
	o.masters = append(o.masters, master{weights, p, memory})
	o.rounding = append(o.rounding, accel.Call{Shape: p.Shape(), Args: []accel.Arg{p.Arg(), weights.Arg()}})
	return weights
}

// checkMasters refuses a step whose masters could be updated, but then not be rounded.
func (o *Optimizer) checkMasters() error {
	for _, m := range o.masters {
		if m.memory.Size() > 0 && m.memory.Address() == 0 {
			return fmt.Errorf("the parameter %s: %w", m.param, accel.ErrFreed)
		}
	}
	return nil
}

// roundMasters writes the parameters. It follows a step that has been queued, so no context may cancel it.
func (o *Optimizer) roundMasters(s *accel.Stream) error {
	if len(o.masters) == 0 {
		return nil
	}
	return s.WithContext(context.Background()).LaunchEach(kernels.ConvertKernel.For(dtype.F32, dtype.F32), o.rounding)
}

// resetMasters copies the parameters as they are now.
func (o *Optimizer) resetMasters(s *accel.Stream) error {
	return tensor.Do(s, func(t *tensor.Scope) {
		for _, m := range o.masters {
			t.Copy(m.weights, m.param)
		}
	})
}
