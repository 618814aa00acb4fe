// Package blockformat has what the generators for both architectures know of quantised weights. Package quant
// describes their layouts, and simd.Quantized the loops.
package blockformat

// Format is a layout of blocks.
type Format struct {
	Name          string
	Groups, Size  int // the groups of 32 weights in a block, and its bytes
	LevelBits     int
	Offset        int // what a level is stored plus
	HasMinima     bool
	HasHalfScales bool // each half of a group has a scale
}

// All are those of package quant.
var All = []Format{
	{Name: "Q80", Groups: 1, Size: 34, LevelBits: 8},
	{Name: "Q40", Groups: 1, Size: 18, LevelBits: 4, Offset: 8},
	{Name: "Q50", Groups: 1, Size: 22, LevelBits: 5, Offset: 16},
	{Name: "Q4K", Groups: 8, Size: 144, LevelBits: 4, HasMinima: true},
	{Name: "Q5K", Groups: 8, Size: 176, LevelBits: 5, HasMinima: true},
	{Name: "Q6K", Groups: 8, Size: 210, LevelBits: 6, Offset: 32, HasHalfScales: true},
}

// QuadOrder returns which four terms of a group lie at each place of its two vectors of levels.
func (f Format) QuadOrder() []int {
	if f.HasHalfScales {
		return []int{0, 1, 4, 5, 2, 3, 6, 7}
	}
	return []int{0, 1, 2, 3, 4, 5, 6, 7}
}

// Sharing returns how many neighbouring places share a scale.
func (f Format) Sharing() int {
	if f.HasHalfScales {
		return 2
	}
	return 4
}

// The vectors of a step of activations. One of weights has the first three.
const (
	LowVector = iota
	HighVector
	ScaleVector
	SumVector

	RoundedVectors  = 4
	UnpackedVectors = 3
	PanelVectors    = 2
)

// LeastPeak is the smallest magnitude that activations are scaled by. 127 over it is finite.
const LeastPeak = 0x1p-120

// The signatures of the loops.
const (
	Round  = "func(dst *byte, x *float32, steps int)"
	Dots   = "func(sums *float32, x, weights *byte, groups, cols, sumsRow, xRow, stride, ahead int)"
	Unpack = "func(dst *float32, weights *byte, groups, cols, dstRow, stride, ahead int)"
	Tile   = "func(c *float32, x *byte, panel *float32, groups, cRow, xRow int, accumulate bool)"
)
