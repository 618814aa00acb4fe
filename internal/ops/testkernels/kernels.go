// Package testkernels holds the kernels that tests and the conformance suite launch.
package testkernels

import "github.com/accel/accel/kernel"

//go:generate go run ../../compiler/kernelgen -sites

// Churn takes time in proportion to rounds, in a way that no compiler can shorten.
//
//accel:elementwise uniform=rounds
func Churn(state *int64, rounds int) {
	x := uint64(*state)
	for range rounds {
		x = (x^x>>29)*0x9E3779B97F4A7C15 + 1
	}
	*state = int64(x)
}

// Step multiplies and then adds, so that two steps give away their order.
//
//accel:elementwise uniform=factor,term
func Step(x *int32, factor, term int32) { *x = *x*factor + term }

// Lookup reads a table with no check of its own.
//
//accel:elementwise
func Lookup(index int32, table []int32) int32 { return table[index] }

// Search finds the first edge that is above x, and runs off the end if none is.
//
//accel:elementwise
func Search(x int32, edges []int32) int32 { return firstAbove(edges, x) }

// SearchInGroups is [Search] in a phase. The loop with barriers that follows needs all the items to go on alike.
//
//accel:group size=8
func SearchInGroups(g kernel.Group, found, x, edges []int32) {
	for item := range g.Size {
		found[g.Index*g.Size+item] = firstAbove(edges, x[g.Index*g.Size+item])
	}
	for rounds := len(edges); rounds > 0; rounds /= 2 {
		for item := range g.Size {
			found[g.Index*g.Size+item]++
		}
	}
}

func firstAbove(edges []int32, x int32) int32 {
	i := 0
	for edges[i] <= x {
		i++
	}
	return int32(i)
}

// Reverse reverses each run of 64 elements through the group's shared memory.
//
//accel:group size=64
func Reverse(g kernel.Group, x []int32) {
	var run [64]int32
	for item := range g.Size {
		run[item] = x[g.Index*g.Size+item]
	}
	for item := range g.Size {
		x[g.Index*g.Size+item] = run[g.Size-1-item]
	}
}

// Tally uses every atomic. It counts and sums each residue of x by 4, keeps the lowest and highest, lets the
// elements race for one claim, and passes a token from each to the next.
//
//accel:elementwise
func Tally(x int32, counts []int32, sums []float32, extremes []int64, claim []int32, token []int64) (won bool, received int64) {
	kernel.AtomicAdd(counts, int(x&3), 1)
	kernel.AtomicAdd(sums, int(x&3), float32(x&7))
	kernel.AtomicMin(extremes, 0, -int64(x)<<32)
	kernel.AtomicMax(extremes, 1, int64(x)<<32)
	previous := kernel.AtomicCompareExchange(claim, 0, 0, x)
	received = kernel.AtomicExchange(token, 0, int64(x))
	return previous == 0, received
}

// SumRows gives each group a row, whose items add their sums in a tree.
//
//accel:group size=64
func SumRows(g kernel.Group, out, x []float32, length int) {
	var partial [64]float32
	for item := range g.Size {
		var total float32
		for k := item; k < length; k += g.Size {
			total += x[g.Index*length+k]
		}
		partial[item] = total
	}
	for reach := g.Size / 2; reach > 0; reach /= 2 {
		for item := range g.Size {
			if item < reach {
				partial[item] += partial[item+reach]
			}
		}
	}
	for item := range g.Size {
		if item == 0 {
			out[g.Index] = partial[0]
		}
	}
}

// AwaitLookups has each item look up a step, and then counts the rounds that the first item's takes to reach 8: once around
// phases, and once within one. A step that was never written would take for ever.
//
//accel:group size=8
func AwaitLookups(g kernel.Group, rounds, index, table []int32) {
	var steps [8]int32
	for item := range g.Size {
		steps[item] = table[index[item]]
	}
	for item := range g.Size {
		rounds[item] = roundsToEight(steps[0])
	}
	for reached := int32(0); reached < 8; reached += steps[0] {
		for item := range g.Size {
			rounds[item]++
		}
	}
}

// AwaitLookupsInFullMemory is the second half of [AwaitLookups], with all the shared memory that a kernel may have.
//
//accel:group size=8
func AwaitLookupsInFullMemory(g kernel.Group, rounds, index, table []int32) {
	var steps [8 << 10]float32
	for item := range g.Size {
		steps[item] = float32(table[index[item]])
		rounds[item] = 0
	}
	for reached := float32(0); reached < 8; reached += steps[0] {
		for item := range g.Size {
			rounds[item] += 2
		}
	}
}

func roundsToEight(step int32) int32 {
	var rounds int32
	for reached := int32(0); reached < 8; reached += step {
		rounds++
	}
	return rounds
}
