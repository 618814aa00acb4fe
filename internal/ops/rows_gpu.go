package ops

import (
	"github.com/accel/accel"
	"github.com/accel/accel/internal/ops/kernels"
)

// takesLongRows reports whether rows of that width go to the kernels that give a GPU's group to each run of one.
func (p Planner) takesLongRows(width int) bool {
	return p.class() == gpuClass && p.Limits.GroupSize >= kernels.LongItems && width > 2*kernels.LongItems
}

// longRun returns how many elements of each of so many lines a group takes. Lines are cut only if they are too few to
// fill the device, and long enough to pay for another launch.
func (p Planner) longRun(lines, width int) int {
	const unit, shortestCut = 4 * kernels.LongItems * kernels.Quad, 8 << 10
	runs := p.busyItems() / kernels.LongItems / max(lines, 1)
	if runs < 2 || width <= shortestCut {
		return width
	}
	return ceilDiv(width, runs*unit) * unit
}

// measuredRun is longRun for rows whose runs have measures, of which each item reads one.
func (p Planner) measuredRun(rows Rows) int {
	return max(p.longRun(rows.Count, rows.Width), ceilDiv(rows.Width, kernels.LongItems*kernels.Quad)*kernels.Quad)
}

// withMeasures has a first launch leave so many numbers for each run, if a row has several, and gives those to a second.
func (p Planner) withMeasures(x *Array, rows Rows, run, each int, measure, finish func(measures accel.Arg, groups int) error) error {
	groups := rows.Count * ceilDiv(rows.Width, run)
	if run >= rows.Width {
		return finish(x.empty(x.DType.Wide()), groups)
	}
	measures, err := p.temporary(x.DType.Wide(), each*groups)
	if err != nil {
		return err
	}
	defer measures.Buffer.Free()
	if err := measure(measures.arg(), groups); err != nil {
		return err
	}
	return finish(measures.arg(), groups)
}

// withScores is withMeasures for a kernel that needs the peak and the sum of powers of each row.
func (p Planner) withScores(x *Array, rows Rows, finish func(measures accel.Arg, groups, run int) error) error {
	run := p.measuredRun(rows)
	return p.withMeasures(x, rows, run, 2, func(measures accel.Arg, groups int) error {
		args := kernels.MeasureScoresArgs[accel.Arg]{Measures: measures, X: x.arg(), Width: rows.Width, Run: run}
		list := args.List(value)
		return p.launch(kernels.MeasureScoresKernel.For(x.DType), groups, list[:])
	}, func(measures accel.Arg, groups int) error { return finish(measures, groups, run) })
}

func (p Planner) longSoftmax(d *Softmax) error {
	return p.withScores(&d.X, d.Rows, func(measures accel.Arg, groups, run int) error {
		args := kernels.LongSoftmaxArgs[accel.Arg]{Out: d.Out.arg(), X: d.X.arg(), Measures: measures, Width: d.Width, Run: run, Logarithm: d.Logarithm}
		list := args.List(value)
		return p.launch(kernels.LongSoftmaxKernel.For(d.X.DType), groups, list[:])
	})
}

func (p Planner) longCrossEntropy(d *CrossEntropy) error {
	return p.withScores(&d.Logits, d.Rows, func(measures accel.Arg, groups, run int) error {
		args := kernels.LongCrossEntropyArgs[accel.Arg]{
			Losses: d.Losses.arg(), Logits: d.Logits.arg(), Labels: d.Labels.arg(), Measures: measures, Width: d.Width, Run: run,
		}
		list := args.List(value)
		return p.launch(kernels.LongCrossEntropyKernel.For(d.Logits.DType), groups, list[:])
	})
}

func (p Planner) longCrossEntropyBackward(d *CrossEntropyBackward) error {
	return p.withScores(&d.Logits, d.Rows, func(measures accel.Arg, groups, run int) error {
		args := kernels.LongCrossEntropyBackwardArgs[accel.Arg]{
			Out: d.Out.arg(), Grad: d.Grad.arg(), Logits: d.Logits.arg(), Labels: d.Labels.arg(), Measures: measures, Width: d.Width, Run: run,
		}
		list := args.List(value)
		return p.launch(kernels.LongCrossEntropyBackwardKernel.For(d.Logits.DType), groups, list[:])
	})
}

// longNorm is an [RMSNorm] unless it is centred.
func (p Planner) longNorm(d *LayerNorm, centred bool) error {
	element, run := d.X.DType, p.measuredRun(d.Rows)
	return p.withMeasures(&d.X, d.Rows, run, kernels.SpreadLen, func(measures accel.Arg, groups int) error {
		args := kernels.MeasureSpreadsArgs[accel.Arg]{Measures: measures, X: d.X.arg(), Width: d.Width, Run: run, Centred: centred}
		list := args.List(value)
		return p.launch(kernels.MeasureSpreadsKernel.For(element), groups, list[:])
	}, func(measures accel.Arg, groups int) error {
		args := kernels.LongNormArgs[accel.Arg]{
			Out: d.Out.arg(), X: d.X.arg(), Weight: d.Weight.argOrEmpty(&d.X), Bias: d.Bias.argOrEmpty(&d.X), Measures: measures,
			Width: d.Width, Run: run, Epsilon: accel.Value(d.Epsilon), Centred: centred,
		}
		list := args.List(value)
		return p.launch(kernels.LongNormKernel.For(element), groups, list[:])
	})
}
