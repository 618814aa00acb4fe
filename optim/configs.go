package optim

import (
	"errors"
	"math"

	"github.com/accel/accel/internal/ops"
)

// AdamConfig is the settings of Adam and AdamW. Start from [Adam] or [AdamW].
type AdamConfig struct {
	LR, Beta1, Beta2, Epsilon, WeightDecay float64

	Decoupled        bool // decay the weights directly, as AdamW does, not through the gradient
	AMSGrad          bool
	Maximize         bool
	NoBiasCorrection bool
}

// Adam returns PyTorch's defaults: betas of 0.9 and 0.999, an epsilon of 1e-8 and no decay.
func Adam(lr float64) AdamConfig { return AdamConfig{LR: lr, Beta1: 0.9, Beta2: 0.999, Epsilon: 1e-8} }

// AdamW returns PyTorch's defaults: those of [Adam], with a decoupled decay of 0.01.
func AdamW(lr float64) AdamConfig {
	c := Adam(lr)
	c.WeightDecay, c.Decoupled = 0.01, true
	return c
}

func (c AdamConfig) rule() (rule, error) {
	adam := ops.Adam{
		Sign: sign(c.Maximize), Beta1: c.Beta1, Beta2: c.Beta2, Epsilon: c.Epsilon,
		AMSGrad: c.AMSGrad, NoBiasCorrection: c.NoBiasCorrection,
	}
	if c.Decoupled {
		adam.Decay = c.WeightDecay
	} else {
		adam.L2 = c.WeightDecay
	}
	r := rule{Rule: adam, name: "adam", slots: []string{"exp_avg", "exp_avg_sq"}, lr: c.LR}
	if c.AMSGrad {
		r.name = "amsgrad"
		r.slots = append(r.slots, "max_exp_avg_sq")
	}
	err := errors.Join(checkEpsilon(c.Epsilon),
		nonNegative(setting{"LR", c.LR}, setting{"Beta1", c.Beta1}, setting{"Beta2", c.Beta2}, setting{"WeightDecay", c.WeightDecay}))
	if c.Beta1 >= 1 || c.Beta2 >= 1 {
		err = errors.Join(err, invalid("the betas are %v and %v, and must be below 1", c.Beta1, c.Beta2))
	}
	return r, err
}

// AdagradConfig is the settings of Adagrad. Start from [Adagrad].
type AdagradConfig struct {
	LR, LRDecay, Epsilon, WeightDecay, InitialAccumulator float64

	Maximize bool

	// UndecayedStep keeps the weight decay out of the step's numerator, as DeepSpeed's
	// cpu_adagrad does. PyTorch has it there.
	UndecayedStep bool
}

// Adagrad returns PyTorch's defaults: an epsilon of 1e-10 and no decay.
func Adagrad(lr float64) AdagradConfig { return AdagradConfig{LR: lr, Epsilon: 1e-10} }

func (c AdagradConfig) rule() (rule, error) {
	adagrad := ops.Adagrad{Sign: sign(c.Maximize), L2: c.WeightDecay, LRDecay: c.LRDecay, Epsilon: c.Epsilon}
	if !c.UndecayedStep {
		adagrad.StepL2 = c.WeightDecay
	}
	r := rule{Rule: adagrad, name: "adagrad", slots: []string{"sum"}, initial: c.InitialAccumulator, lr: c.LR}
	return r, errors.Join(checkEpsilon(c.Epsilon), nonNegative(setting{"LR", c.LR}, setting{"LRDecay", c.LRDecay},
		setting{"WeightDecay", c.WeightDecay}, setting{"InitialAccumulator", c.InitialAccumulator}))
}

// SGDConfig is the settings of stochastic gradient descent. Start from [SGD].
type SGDConfig struct {
	LR, Momentum, Dampening, WeightDecay float64

	Nesterov bool // needs momentum, and no dampening
	Maximize bool
}

// SGD returns PyTorch's defaults: no momentum and no decay.
func SGD(lr float64) SGDConfig { return SGDConfig{LR: lr} }

func (c SGDConfig) rule() (rule, error) {
	r := rule{Rule: ops.SGD{Sign: sign(c.Maximize), L2: c.WeightDecay}, name: "sgd", lr: c.LR}
	if c.Momentum != 0 {
		r.Rule = ops.Momentum{Sign: sign(c.Maximize), L2: c.WeightDecay, Momentum: c.Momentum, Dampening: c.Dampening, Nesterov: c.Nesterov}
		r.name = "momentum"
		r.slots = []string{"momentum_buffer"}
	}
	err := nonNegative(setting{"LR", c.LR}, setting{"Momentum", c.Momentum}, setting{"Dampening", c.Dampening}, setting{"WeightDecay", c.WeightDecay})
	if c.Nesterov && (c.Momentum == 0 || c.Dampening != 0) {
		err = errors.Join(err, invalid("Nesterov needs momentum and no dampening, not %v and %v", c.Momentum, c.Dampening))
	}
	return r, err
}

func sign(maximize bool) float64 {
	if maximize {
		return -1
	}
	return 1
}

type setting struct {
	name  string
	value float64
}

func nonNegative(settings ...setting) error {
	for _, s := range settings {
		if !(s.value >= 0) || math.IsInf(s.value, 1) {
			return invalid("%s is %v, and must be finite and at least 0", s.name, s.value)
		}
	}
	return nil
}

// checkEpsilon refuses 0, which PyTorch takes: here it is what a struct literal gets by leaving the field out.
func checkEpsilon(epsilon float64) error {
	if !(epsilon > 0) || math.IsInf(epsilon, 1) {
		return invalid("Epsilon is %v, and must be finite and above 0, or a gradient of 0 would give NaN", epsilon)
	}
	return nil
}
