package main

import "github.com/accel/accel/kernel"

//go:generate go tool accel gen

const (
	tile   = 16       // a group computes this many rows and columns
	padded = tile + 2 // and reads one more on every side
)

// groupsAcross returns how many tiles cover one side of the plate.
func groupsAcross(size int) int { return (size + tile - 1) / tile }

// diffuse takes one step on a square plate whose surroundings are at zero. The group first loads its tile into
// shared memory, since each cell is read five times.
//
//accel:group size=256
func diffuse(g kernel.Group, next, now []float32, size int, rate float32) {
	var cells [padded * padded]float32
	top, left := g.Index/groupsAcross(size)*tile, g.Index%groupsAcross(size)*tile
	for item := range g.Size {
		for i := item; i < len(cells); i += g.Size {
			if row, col := top+i/padded-1, left+i%padded-1; row >= 0 && row < size && col >= 0 && col < size {
				cells[i] = now[row*size+col]
			}
		}
	}
	for item := range g.Size {
		row, col := item/tile, item%tile
		at := (row+1)*padded + col + 1
		if top+row < size && left+col < size {
			around := cells[at-1] + cells[at+1] + cells[at-padded] + cells[at+padded]
			next[(top+row)*size+left+col] = cells[at] + rate*(around-4*cells[at])
		}
	}
}

// ignite returns a cell's first temperature: 1 on a ring and on a bar across it, and 0 elsewhere.
//
//accel:elementwise
func ignite(at kernel.Index2) float32 {
	x, y := float32(at.X)/float32(at.Width)-0.5, float32(at.Y)/float32(at.Height)-0.5
	onRing := kernel.Abs(kernel.Sqrt(x*x+y*y)-0.3) < 0.04
	onBar := kernel.Abs(x+y) < 0.05 && kernel.Abs(x-y) < 0.75
	return kernel.Select[float32](onRing || onBar, 1, 0)
}
