package main

import "github.com/accel/accel/kernel"

//go:generate go tool accel gen

const (
	groupSize = 64
	softening = 0.01 // added to a squared distance, so that close bodies stay finite
)

// Advance moves a quantity on by its rate of change.
//
//accel:elementwise uniform=dt
func Advance(value *float32, rate, dt float32) { *value += rate * dt }

// Accelerate finds the pull on each of a group's bodies from all the bodies, which share a total mass of 1.
// Both arrays hold x and y for each body. The group loads the positions a tile at a time.
//
//accel:group size=groupSize
func Accelerate(g kernel.Group, acceleration, position []float32) {
	var tileX, tileY, sumX, sumY [groupSize]float32
	for tile := range g.Count {
		for item := range g.Size {
			other := tile*groupSize + item
			tileX[item], tileY[item] = position[2*other], position[2*other+1]
		}
		for item := range g.Size {
			body := g.Index*groupSize + item
			for other := range groupSize {
				dx, dy := tileX[other]-position[2*body], tileY[other]-position[2*body+1]
				squared := dx*dx + dy*dy + softening
				cubed := squared * kernel.Sqrt(squared)
				sumX[item] += dx / cubed
				sumY[item] += dy / cubed
			}
		}
	}
	for item := range g.Size {
		body, mass := g.Index*groupSize+item, 1/float32(g.Count*groupSize)
		acceleration[2*body], acceleration[2*body+1] = mass*sumX[item], mass*sumY[item]
	}
}
