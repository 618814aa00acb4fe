package drivertest

import (
	"math"
	"slices"

	"github.com/accel/accel/tensor"
)

var rowCases = []testCase{
	{"tensor/softmax-and-cross-entropy", forRows(func(c *comparison, rows, width int) {
		checkSoftmax(c, c.random(rows, width))
		spread := func() float64 { return 100 + 60*c.source.Float64() } // Exp would overflow, and most chances are tiny
		checkSoftmax(c, c.generate(c.element, spread, rows, width))
	})},
	{"tensor/softmax-of-columns", forFloats(func(c *comparison) {
		for _, shape := range [][]int{{1, 300, 9}, {2, 5, 131}, {3, 2, 1400}} {
			checkColumnSoftmax(c, c.random(shape...))
		}
	})},
	{"tensor/layer-norm", forRows(checkLayerNorm)},
	{"tensor/layer-norm-of-flat-rows", forFloats(func(c *comparison) {
		for _, width := range []int{7, 768} {
			for _, level := range []float64{7.3, -1234.567} {
				flat := c.Full(c.element, level, 2, width)
				c.exactly("LayerNorm of a flat row", c.LayerNorm(flat, nil, nil, 1e-12), make([]float64, 2*width))
			}
		}
	})},
	{"tensor/rms-norm", forRows(checkRMSNorm)},
}

func forRows(check func(c *comparison, rows, width int)) func(*trial) {
	return forFloats(func(c *comparison) {
		for _, size := range [][2]int{{1, 1}, {9, 10}, {3, 33}, {5, 1027}, {1, 16400}} {
			check(c, size[0], size[1])
		}
	})
}

// softmax leaves out the scores that are minus infinity, whose chances are 0.
func softmax(scores []estimate) (chances, logs []estimate) {
	isLeftOut := func(score estimate) bool { return math.IsInf(score.value, -1) }
	peak := exact(slices.Max(valuesOf(scores))) // any shift gives the same result, so this one has no error
	powers := make([]estimate, len(scores))
	for i, score := range scores {
		if !isLeftOut(score) {
			powers[i] = score.minus(peak).exp()
		}
	}
	total := sumOf(powers)
	logTotal := total.log()
	chances = make([]estimate, len(scores))
	logs = slices.Clone(scores)
	for i, score := range scores {
		if !isLeftOut(score) {
			chances[i] = powers[i].over(total)
			logs[i] = score.minus(peak).minus(logTotal)
		}
	}
	return chances, logs
}

func checkSoftmax(c *comparison, x operand) {
	rows, width := x.Dim(0), x.Dim(1)
	labels := c.indices(width, rows)
	var chances, logs, losses, dLogits []estimate
	for row := range rows {
		rowChances, rowLogs := softmax(mapped(x.memory[row*width:][:width], exact))
		chances = append(chances, rowChances...)
		logs = append(logs, rowLogs...)
		label := int(labels.at(row))
		losses = append(losses, exact(0).minus(rowLogs[label]))
		rowChances[label] = rowChances[label].minus(exact(1))
		dLogits = append(dLogits, rowChances...)
	}
	share := exact(3).over(exact(float64(rows)))
	dLogits = mapped(dLogits, share.times)
	loss := mean(rows, func(row int) estimate { return losses[row] })

	y := c.Softmax(x.Tensor, -1)
	logY := c.LogSoftmax(x.Tensor, -1)
	c.within("Softmax", y, chances)
	c.within("LogSoftmax", logY, logs)
	c.within("CrossEntropy", c.CrossEntropy(x.Tensor, labels.Tensor), []estimate{loss})
	c.within("CrossEntropyBackward", c.CrossEntropyBackward(tensor.Scalar(3), x.Tensor, labels.Tensor), dLogits)
	checkSoftmaxBackward(c, operand{y, c.read(y), y.Strides()}, operand{logY, c.read(logY), logY.Strides()})
}

// checkColumnSoftmax takes it along the middle of three axes.
func checkColumnSoftmax(c *comparison, x operand) {
	var chances, logs []estimate
	for _, line := range lines(x) {
		lineChances, lineLogs := softmax(mapped(line, exact))
		chances = append(chances, lineChances...)
		logs = append(logs, lineLogs...)
	}
	c.within("Softmax of columns", c.Softmax(x.Tensor, 1).Transpose(1, 2), chances)
	c.within("LogSoftmax of columns", c.LogSoftmax(x.Tensor, 1).Transpose(1, 2), logs)
}

func checkSoftmaxBackward(c *comparison, y, logY operand) {
	rows, width := y.Dim(0), y.Dim(1)
	grad := c.random(rows, width)
	var dx, dLog []estimate
	for row := range rows {
		dot := sum(width, func(i int) estimate { return grad.term(row, i).times(y.term(row, i)) })
		total := sum(width, func(i int) estimate { return grad.term(row, i) })
		for i := range width {
			dx = append(dx, y.term(row, i).times(grad.term(row, i).minus(dot)))
			dLog = append(dLog, grad.term(row, i).minus(logY.term(row, i).exp().times(total)))
		}
	}
	c.within("SoftmaxBackward", c.SoftmaxBackward(grad.Tensor, y.Tensor, -1), dx)
	c.within("LogSoftmaxBackward", c.LogSoftmaxBackward(grad.Tensor, logY.Tensor, -1), dLog)
}

const normEpsilon = 0.01

// normalized returns a row over its root mean square, and that root.
func normalized(row []estimate) (unit []estimate, root estimate) {
	meanSquare := mean(len(row), func(i int) estimate { return row[i].times(row[i]) })
	root = meanSquare.plus(rounded(normEpsilon)).sqrt()
	return mapped(row, func(x estimate) estimate { return x.over(root) }), root
}

func checkLayerNorm(c *comparison, rows, width int) {
	x := c.random(rows, width)
	grad := c.random(rows, width)
	weight := c.random(width)
	bias := c.random(width)
	var plain, ys, dxs []estimate
	for row := range rows {
		line := x.memory[row*width:][:width]
		centre := meanOfLine(line)
		unit, deviation := normalized(mapped(line, func(x float64) estimate { return exact(x).minus(centre) }))
		incoming := func(i int) estimate { return grad.term(row, i).times(weight.term(i)) }
		level := mean(width, incoming)
		slope := mean(width, func(i int) estimate { return incoming(i).times(unit[i]) })
		plain = append(plain, unit...)
		for i := range width {
			ys = append(ys, unit[i].times(weight.term(i)).plus(bias.term(i)))
			dxs = append(dxs, incoming(i).minus(level).minus(unit[i].times(slope)).over(deviation))
		}
	}
	c.within("LayerNorm with no weight or bias", c.LayerNorm(x.Tensor, nil, nil, normEpsilon), plain)
	c.within("LayerNorm", c.LayerNorm(x.Tensor, weight.Tensor, bias.Tensor, normEpsilon), ys)
	c.within("LayerNormBackward", c.LayerNormBackward(grad.Tensor, x.Tensor, weight.Tensor, normEpsilon), dxs)
}

func checkRMSNorm(c *comparison, rows, width int) {
	x := c.random(rows, width)
	weight := c.random(width)
	var plain, ys []estimate
	for line := range slices.Chunk(x.memory, width) {
		unit, _ := normalized(mapped(line, exact))
		plain = append(plain, unit...)
		for i := range width {
			ys = append(ys, unit[i].times(weight.term(i)))
		}
	}
	c.within("RMSNorm with no weight", c.RMSNorm(x.Tensor, nil, normEpsilon), plain)
	c.within("RMSNorm", c.RMSNorm(x.Tensor, weight.Tensor, normEpsilon), ys)
}
