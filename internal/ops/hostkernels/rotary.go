package hostkernels

import "github.com/accel/accel/kernel"

// rotaryRows is the most rows in a group of [RotaryRows].
const rotaryRows = 32

// RotaryGroups returns the groups to launch for so many positions, each of which serves so many rows.
func RotaryGroups(positions, rows int) int { return positions * ((rows + rotaryRows - 1) / rotaryRows) }

// RotaryRows is kernels.Rotary, which finds each sine and cosine once for the rows that share a position.
//
//accel:group size=1 wide=W
func RotaryRows[T kernel.StoredFloat, W kernel.Float](g kernel.Group, out, x []T, positions []int64, frequencies []W, depth int, interleaved bool) {
	const band = 64
	share, pairs := len(x)/depth/len(positions), len(frequencies)
	parts := g.Count / len(positions)
	run, top := g.Index/parts, g.Index%parts*rotaryRows
	begin, end := (run*share+top)*depth, (run*share+min(top+rotaryRows, share))*depth
	for range g.Size {
		for first := 0; first < pairs; first += band {
			var sines, cosines [band]W
			n, position := min(band, pairs-first), W(positions[run])
			for i := range n {
				angle := position * frequencies[first+i]
				sines[i], cosines[i] = kernel.Sin(angle), kernel.Cos(angle)
			}
			for row := begin; row < end; row += depth {
				if interleaved {
					turn(out, x, sines[:n], cosines[:n], row+2*first, 1, 2)
				} else {
					turn(out, x, sines[:n], cosines[:n], row+first, pairs, 1)
				}
			}
		}
		for row := begin; row < end && 2*pairs < depth; row += depth {
			for i := row + 2*pairs; i < row+depth; i++ {
				out[i] = x[i]
			}
		}
	}
}

// turn takes pairs that lie a step apart, from one element on. The second of each is a gap after the first.
func turn[T kernel.StoredFloat, W kernel.Float](out, x []T, sines, cosines []W, at, gap, step int) {
	for i := range sines {
		a, b := kernel.Convert[W](x[at+i*step]), kernel.Convert[W](x[at+gap+i*step])
		out[at+i*step] = kernel.Convert[T](a*cosines[i] - b*sines[i])
	}
	for i := range sines {
		a, b := kernel.Convert[W](x[at+i*step]), kernel.Convert[W](x[at+gap+i*step])
		out[at+gap+i*step] = kernel.Convert[T](b*cosines[i] + a*sines[i])
	}
}
