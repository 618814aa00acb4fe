package hostkernels

import (
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/kernel"
)

// The kernels here slide a window over each plane by itself. They copy what a tile of results meets, with its padding,
// into a stage. Every tap is then a whole vector, with no test of where it lies. Items are neighbouring results.

const (
	stageRoom = 3584            // elements
	stageSize = stageRoom - 320 // of those, which leaves room for a row of small taps from anywhere in it
	mostTaps  = 512
	tileItems = 16
	tileWidth = 8 * tileItems
)

// Tiling cuts the results into tiles, and gives several to a group if they are small.
type Tiling struct {
	y, x         kernels.Slide
	rows, pitch  int // the most results down a tile, and the elements in a row of the stage
	down, across int // tiles of a plane
	tiles, share int // in all, and in a group
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

func pitchOf(x kernels.Slide) int {
	return ceilDiv(x.Reach(ceilDiv(min(x.Steps, tileWidth), tileItems)*tileItems), tileItems) * tileItems
}

// CanTile reports whether the stage holds what a row of a tile meets, and pays. Positions must fit 32 bits.
func CanTile(y, x kernels.Slide) bool {
	const (
		longest      = 1 << 28
		widestStride = 4 // that is loaded as whole vectors
	)
	if max(y.Length, y.Padding, y.Stride, x.Length, x.Padding) > longest || x.Stride > widestStride || y.Taps*x.Taps > mostTaps {
		return false
	}
	return y.Reach(1) <= stageSize/pitchOf(x)
}

// TilingOf takes the number of results, and slides that [CanTile].
func TilingOf(results int, y, x kernels.Slide) Tiling {
	t := Tiling{y: y, x: x, pitch: pitchOf(x)}
	t.rows = min((stageSize/t.pitch-y.Reach(1))/y.Stride+1, y.Steps)
	t.down, t.across = ceilDiv(y.Steps, t.rows), ceilDiv(x.Steps, tileWidth)
	t.tiles = results / (y.Steps * x.Steps) * t.down * t.across
	t.share = 4 * stageSize / (y.Reach(t.rows) * t.pitch)
	return t
}

// Groups returns how many to launch.
func (t Tiling) Groups() int { return ceilDiv(t.tiles, t.share) }

// tile is some results of one plane.
type tile struct{ plane, top, left, rows, cols int }

func (t Tiling) tile(index int) tile {
	top, left := index/t.across%t.down*t.rows, index%t.across*tileWidth
	return tile{index / t.across / t.down, top, left, min(t.rows, t.y.Steps-top), min(tileWidth, t.x.Steps-left)}
}

// onStage changes no index that is used. It tells the compiler their range, which spares a check of each tap's.
func onStage(index int) int { return min(max(index, 0), stageSize) }

// line returns where the stage has what a row of taps meets, for a row of the tile from a column on.
func (t Tiling) line(row, col, tapY int) int {
	return onStage((row*t.y.Stride+tapY*t.y.Dilation)*t.pitch + col*t.x.Stride)
}

// result returns the index of one of a tile's.
func (t Tiling) result(at tile, row, col int) int {
	return (at.plane*t.y.Steps+at.top+row)*t.x.Steps + at.left + col
}

// fillStage copies what a tile meets of a plane of x.
func fillStage[T kernel.StoredFloat, W kernel.Float](g kernel.Group, stage []W, x []T, t Tiling, at tile, plane int, padding W) {
	top, left := at.top*t.y.Stride-t.y.Padding, at.left*t.x.Stride-t.x.Padding
	rows := t.y.Reach(at.rows)
	begin := min(max(-top, 0), rows)
	end := max(min(t.y.Length-top, rows), begin)
	for first := 0; first < t.pitch; first += tileItems {
		start := (plane*t.y.Length+top)*t.x.Length + left + first
		for item := range g.Size {
			isInside := uint32(left+first)+uint32(item) < uint32(t.x.Length)
			for row := range rows {
				value := padding
				if row >= begin && row < end && isInside {
					value = kernel.Convert[W](x[start+row*t.x.Length+item])
				}
				stage[onStage(row*t.pitch+first)+item] = value
			}
		}
	}
}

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
	for index := g.Index * t.share; index < min((g.Index+1)*t.share, t.tiles); index++ {
		at := t.tile(index)
		fillStage(g, stage[:], x, t, at, at.plane/outputs, 0)
		channel := at.plane % (groups * outputs)
		for item := range g.Size {
			for tap := item; tap < tapsY*tapsX; tap += g.Size {
				filter[tap] = kernel.Convert[W](weight[channel*tapsY*tapsX+tap])
			}
		}
		var offset W
		if len(bias) > 0 {
			offset = kernel.Convert[W](bias[channel])
		}
		for first := 0; first < at.cols; first += tileItems {
			for item := range g.Size {
				isResult := int32(item) < int32(at.cols-first)
				for row := range at.rows {
					sum := offset
					for tapY := range tapsY {
						for tapX := range tapsX {
							value := stage[t.line(row, first, tapY)+tapX*dilationX+item*strideX]
							sum = kernel.FMA(value, filter[tapY*tapsX+tapX], sum)
						}
					}
					if isResult {
						out[t.result(at, row, first+item)] = kernel.Convert[T](sum)
					}
				}
			}
		}
	}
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
	neutral := kernel.Select(mode == kernels.PoolMax, -kernel.Inf[W](), 0)
	for index := g.Index * t.share; index < min((g.Index+1)*t.share, t.tiles); index++ {
		at := t.tile(index)
		fillStage(g, stage[:], x, t, at, at.plane, neutral)
		for first := 0; first < at.cols; first += tileItems {
			for item := range g.Size {
				isResult := int32(item) < int32(at.cols-first)
				for row := range at.rows {
					result := neutral
					for tapY := range tapsY {
						for tapX := range tapsX {
							value := stage[t.line(row, first, tapY)+tapX*dilationX+item*strideX]
							result = kernel.Select(mode == kernels.PoolMax, max(result, value), result+value)
						}
					}
					if mode != kernels.PoolMax {
						result /= W(counted(t.y, int32(at.top+row), mode) * counted(t.x, int32(at.left+first)+int32(item), mode))
					}
					if isResult {
						out[t.result(at, row, first+item)] = kernel.Convert[T](result)
					}
				}
			}
		}
	}
}
