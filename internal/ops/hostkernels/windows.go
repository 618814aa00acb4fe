package hostkernels

import (
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/kernel"
)

// Depthwise is kernels.Conv2D where each group has one input.
//
//accel:group size=tileItems wide=W
func Depthwise[T kernel.StoredFloat, W kernel.Float](g kernel.Group, out, x, weight, bias []T, groups, _, outputs,
	height, stepsY, tapsY, strideY, paddingY, dilationY, width, stepsX, tapsX, strideX, paddingX, dilationX int,
) {
	var stage [stageRoom]W
	var filter [mostTaps]W
	down := kernels.SlideOf(height, stepsY, tapsY, strideY, paddingY, dilationY)
	across := kernels.SlideOf(width, stepsX, tapsX, strideX, paddingX, dilationX)
	t := TilingOf(len(out), down, across)
	at := t.tileOf(g.Index)
	for plane := at.firstPlane; plane < at.endPlane; plane++ {
		fillStage(g, stage[:], x, t, at, plane/outputs)
		channel := plane % (groups * outputs)
		for item := range g.Size {
			for tap := item; tap < tapsY*tapsX; tap += g.Size {
				filter[tap] = kernel.Convert[W](weight[channel*tapsY*tapsX+tap])
			}
		}
		var offset W
		if len(bias) > 0 {
			offset = kernel.Convert[W](bias[channel])
		}
		for row := 0; row < at.rows; row += tileBand {
			for first := 0; first < at.cols; first += tileItems {
				for item := range g.Size {
					a, b, c, d := offset, offset, offset, offset
					for tapY := range tapsY {
						for tapX := range tapsX {
							col, factor := tapX*dilationX+item*strideX, filter[tapY*tapsX+tapX]
							a = kernel.FMA(stage[t.line(row, first, tapY)+col], factor, a)
							b = kernel.FMA(stage[t.line(row+1, first, tapY)+col], factor, b)
							c = kernel.FMA(stage[t.line(row+2, first, tapY)+col], factor, c)
							d = kernel.FMA(stage[t.line(row+3, first, tapY)+col], factor, d)
						}
					}
					storeBand(out, t, at, plane, row, first, item, a, b, c, d)
				}
			}
		}
	}
}

func pooled[W kernel.Float](mode int, result, value W) W {
	return kernel.Select(mode == kernels.PoolMax, max(result, value), result+value)
}

// counted returns how many of a step's taps a mean counts. They have no dilation.
func counted(s kernels.Slide, step int32, mode int) int32 {
	margin := int32(kernel.Select(mode == kernels.PoolMean, s.Padding, 0))
	start := step*int32(s.Stride) - int32(s.Padding)
	return min(start+int32(s.Taps), int32(s.Length)+margin) - max(start, -margin)
}

// PoolTiles is kernels.Pool2D.
//
//accel:group size=tileItems wide=W
func PoolTiles[T kernel.StoredFloat, W kernel.Float](g kernel.Group, out, x []T, mode,
	height, stepsY, tapsY, strideY, paddingY, dilationY, width, stepsX, tapsX, strideX, paddingX, dilationX int,
) {
	var stage [stageRoom]W
	down := kernels.SlideOf(height, stepsY, tapsY, strideY, paddingY, dilationY)
	across := kernels.SlideOf(width, stepsX, tapsX, strideX, paddingX, dilationX)
	t := TilingOf(len(out), down, across)
	at := t.tileOf(g.Index)
	neutral := kernel.Select(mode == kernels.PoolMax, -kernel.Inf[W](), 0)
	padStage(g, stage[:], neutral)
	for plane := at.firstPlane; plane < at.endPlane; plane++ {
		fillStage(g, stage[:], x, t, at, plane)
		for row := 0; row < at.rows; row += tileBand {
			for first := 0; first < at.cols; first += tileItems {
				for item := range g.Size {
					a, b, c, d := neutral, neutral, neutral, neutral
					for tapY := range tapsY {
						for tapX := range tapsX {
							col := tapX*dilationX + item*strideX
							a = pooled(mode, a, stage[t.line(row, first, tapY)+col])
							b = pooled(mode, b, stage[t.line(row+1, first, tapY)+col])
							c = pooled(mode, c, stage[t.line(row+2, first, tapY)+col])
							d = pooled(mode, d, stage[t.line(row+3, first, tapY)+col])
						}
					}
					if mode != kernels.PoolMax {
						step, cols := int32(at.top+row), counted(across, int32(at.left+first)+int32(item), mode)
						a /= W(counted(down, step, mode) * cols)
						b /= W(counted(down, step+1, mode) * cols)
						c /= W(counted(down, step+2, mode) * cols)
						d /= W(counted(down, step+3, mode) * cols)
					}
					storeBand(out, t, at, plane, row, first, item, a, b, c, d)
				}
			}
		}
	}
}
