package hostkernels

import (
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/kernel"
)

// The kernels here slide a window over each plane by itself. They copy what a tile of results meets, with its padding,
// into a stage. Every tap is then a whole vector, with no test of where it lies. Items are neighbouring results.

const (
	stageSize = 4096 // elements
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
	if max(y.Length, y.Padding, y.Stride, x.Length, x.Padding) > longest || x.Stride > widestStride {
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

// tap returns where the stage has what a tap meets for a result of the tile.
func (t Tiling) tap(row, col, tapY, tapX int) int {
	return (row*t.y.Stride+tapY*t.y.Dilation)*t.pitch + tapX*t.x.Dilation + col*t.x.Stride
}

// result returns the index of one of a tile's.
func (t Tiling) result(at tile, row, col int) int {
	return (at.plane*t.y.Steps+at.top+row)*t.x.Steps + at.left + col
}

// fillStage copies what a tile meets of a plane of x.
func fillStage[T kernel.StoredFloat, W kernel.Float](g kernel.Group, stage []W, x []T, t Tiling, at tile, plane int, padding W) {
	top, left := at.top*t.y.Stride-t.y.Padding, at.left*t.x.Stride-t.x.Padding
	for row := range t.y.Reach(at.rows) {
		start := (plane*t.y.Length+top+row)*t.x.Length + left
		begin := int32(max(-left, 0))
		end := int32(kernel.Select(top+row >= 0 && top+row < t.y.Length, t.x.Length-left, 0))
		for first := 0; first < t.pitch; first += tileItems {
			for item := range g.Size {
				value := padding
				if col := int32(first) + int32(item); col >= begin && col < end {
					value = kernel.Convert[W](x[start+first+item])
				}
				stage[row*t.pitch+first+item] = value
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
	var stage [stageSize]W
	down := kernels.SlideOf(height, stepsY, tapsY, strideY, paddingY, dilationY)
	across := kernels.SlideOf(width, stepsX, tapsX, strideX, paddingX, dilationX)
	t := TilingOf(len(out), down, across)
	for index := g.Index * t.share; index < min((g.Index+1)*t.share, t.tiles); index++ {
		at := t.tile(index)
		fillStage(g, stage[:], x, t, at, at.plane/outputs, 0)
		channel := at.plane % (groups * outputs)
		var offset W
		if len(bias) > 0 {
			offset = kernel.Convert[W](bias[channel])
		}
		for row := range at.rows {
			for first := 0; first < at.cols; first += tileItems {
				for item := range g.Size {
					sum := offset
					for tapY := range tapsY {
						for tapX := range tapsX {
							factor := kernel.Convert[W](weight[(channel*tapsY+tapY)*tapsX+tapX])
							sum = kernel.FMA(stage[t.tap(row, first+item, tapY, tapX)], factor, sum)
						}
					}
					if int32(item) < int32(at.cols-first) {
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
	var stage [stageSize]W
	down := kernels.SlideOf(height, stepsY, tapsY, strideY, paddingY, dilationY)
	across := kernels.SlideOf(width, stepsX, tapsX, strideX, paddingX, dilationX)
	t := TilingOf(len(out), down, across)
	neutral := kernel.Select(mode == kernels.PoolMax, -kernel.Inf[W](), 0)
	for index := g.Index * t.share; index < min((g.Index+1)*t.share, t.tiles); index++ {
		at := t.tile(index)
		fillStage(g, stage[:], x, t, at, at.plane, neutral)
		for row := range at.rows {
			for first := 0; first < at.cols; first += tileItems {
				for item := range g.Size {
					result := neutral
					for tapY := range tapsY {
						for tapX := range tapsX {
							value := stage[t.tap(row, first+item, tapY, tapX)]
							result = kernel.Select(mode == kernels.PoolMax, max(result, value), result+value)
						}
					}
					if mode != kernels.PoolMax {
						result /= W(counted(t.y, int32(at.top+row), mode) * counted(t.x, int32(at.left+first)+int32(item), mode))
					}
					if int32(item) < int32(at.cols-first) {
						out[t.result(at, row, first+item)] = kernel.Convert[T](result)
					}
				}
			}
		}
	}
}
