package main

import "math"

// simulateInGo is [simulate] in float64, and shares no code with the kernels.
func simulateInGo(start []float32) (frames []float64) {
	position, velocity := make([]float64, len(start)), make([]float64, len(start))
	for i, x := range start {
		position[i] = float64(x)
	}
	for range steps {
		for i := 0; i < len(position); i += 2 {
			for j := 0; j < len(position); j += 2 {
				dx, dy := position[j]-position[i], position[j+1]-position[i+1]
				squared := dx*dx + dy*dy + softening
				kick := timeStep / (bodies * squared * math.Sqrt(squared))
				velocity[i] += kick * dx
				velocity[i+1] += kick * dy
			}
		}
		for i := range position {
			position[i] += velocity[i] * timeStep
		}
		frames = append(frames, position...)
	}
	return frames
}
