package hostkernels

import (
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/kernel"
)

// A kernel that slides a window over each plane by itself first copies what a tile of results meets, with its padding,
// into a stage. Every tap is then a whole vector, with no test of where it lies. Items are neighbouring results, and
// those beyond the tile compute whatever the stage gives them.

const (
	stageSize   = 3264                    // elements
	widestReach = 320                     // of a row of taps, for all the items
	stageRoom   = stageSize + widestReach // so that one may start anywhere
	mostTaps    = 512

	tileItems = 16
	tileWidth = 8 * tileItems
	tileBand  = 4 // rows that are computed together, since each result waits for its own last step
)

// Tiling cuts each plane of results into tiles. A group takes the same tile of some planes.
type Tiling struct {
	y, x          kernels.Slide
	rows, pitch   int // the most results down a tile, and the elements in a row of the stage
	down, across  int // tiles of a plane
	planes, share int // in all, and in a group
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

func pitchOf(x kernels.Slide) int {
	return ceilDiv(x.Reach(min(x.Steps, tileWidth)), tileItems) * tileItems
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
	return x.Reach(tileItems) <= widestReach && y.Reach(1) <= stageSize/pitchOf(x)
}

// TilingOf takes the number of results, and slides that [CanTile].
func TilingOf(results int, y, x kernels.Slide) Tiling {
	t := Tiling{y: y, x: x, pitch: pitchOf(x), planes: results / (y.Steps * x.Steps)}
	t.rows = (stageSize/t.pitch-y.Reach(1))/y.Stride + 1
	if t.rows > tileBand {
		t.rows -= t.rows % tileBand
	}
	t.rows = min(t.rows, y.Steps)
	t.down, t.across = ceilDiv(y.Steps, t.rows), ceilDiv(x.Steps, tileWidth)
	t.share = 4 * stageSize / (y.Reach(t.rows) * t.pitch)
	return t
}

// Groups returns how many to launch.
func (t Tiling) Groups() int { return ceilDiv(t.planes, t.share) * t.down * t.across }

// tile is a group's results in each of its planes.
type tile struct{ firstPlane, endPlane, top, left, rows, cols int }

func (t Tiling) tileOf(group int) tile {
	first, top, left := group/t.across/t.down*t.share, group/t.across%t.down*t.rows, group%t.across*tileWidth
	return tile{first, min(first+t.share, t.planes), top, left, min(t.rows, t.y.Steps-top), min(tileWidth, t.x.Steps-left)}
}

// onStage changes no index of a tile's. It tells the compiler their range, which spares a check of each tap's.
func onStage(index int) int { return min(max(index, 0), stageSize) }

// line returns where the stage has what a row of taps meets, for a row of the tile from a column on.
func (t Tiling) line(row, col, tapY int) int {
	return onStage((row*t.y.Stride+tapY*t.y.Dilation)*t.pitch + col*t.x.Stride)
}

// padStage fills the stage. What [fillStage] leaves of that is the padding of every plane.
func padStage[W kernel.Float](g kernel.Group, stage []W, padding W) {
	for item := range g.Size {
		for at := item; at < stageSize; at += g.Size {
			stage[at] = padding
		}
	}
}

// fillStage copies what a tile meets of a plane of x.
func fillStage[T kernel.StoredFloat, W kernel.Float](g kernel.Group, stage []W, x []T, t Tiling, at tile, plane int) {
	top, left := at.top*t.y.Stride-t.y.Padding, at.left*t.x.Stride-t.x.Padding
	begin := max(-left, 0)
	cols := min(t.x.Length-left, t.pitch) - begin
	for row := max(-top, 0); row < min(t.y.Length-top, t.y.Reach(at.rows)); row++ {
		from, to := (plane*t.y.Length+top+row)*t.x.Length+left+begin, row*t.pitch+begin
		for item := range g.Size {
			for col := item; col < cols; col += g.Size {
				stage[to+col] = kernel.Convert[W](x[from+col])
			}
		}
	}
}

// storeBand stores those of a column's results, from a row down, that lie in the tile.
func storeBand[T kernel.StoredFloat, W kernel.Float](out []T, t Tiling, at tile, plane, row, first, item int, a, b, c, d W) {
	if int32(item) >= int32(at.cols-first) {
		return
	}
	index := (plane*t.y.Steps+at.top+row)*t.x.Steps + at.left + first + item
	out[index] = kernel.Convert[T](a)
	if row+1 < at.rows {
		out[index+t.x.Steps] = kernel.Convert[T](b)
	}
	if row+2 < at.rows {
		out[index+2*t.x.Steps] = kernel.Convert[T](c)
	}
	if row+3 < at.rows {
		out[index+3*t.x.Steps] = kernel.Convert[T](d)
	}
}
