package vector

import (
	"cmp"
	"math"

	"github.com/accel/accel/internal/compiler/ssa"
)

// machine is a target, and a model of what code costs on it.
type machine struct {
	lanes         int64
	registers     int
	predicated    bool
	masksByLane   bool
	convertsLongs bool
	reassociates  bool
}

// usualRounds is how many a loop is taken to have when nothing says.
const usualRounds = 32

// brief marks a loop as having at most as many rounds as there are lanes, and usually so many.
func brief(loop *ssa.Value, rounds float32) *ssa.Value {
	loop.Brief, loop.Rounds = true, rounds
	return loop
}

// constantRounds returns how many a loop has, if that is known.
func constantRounds(loop *ssa.Value) (rounds int64, known bool) {
	if loop.Op != ssa.For {
		return 0, false
	}
	return ssa.CounterOf(loop).Trips()
}

// mostRounds bounds those of a loop by the range of its counter.
func mostRounds(loop *ssa.Value) (most float64, isBounded bool) {
	if loop.Op != ssa.For || !loop.Args[2].IsConst() {
		return 0, false
	}
	return (float64(loop.Args[1].Range.Hi) - float64(loop.Args[0].Range.Lo)) / float64(loop.Args[2].Int()), true
}

func guessRounds(loop *ssa.Value) float64 {
	if rounds, known := constantRounds(loop); known {
		return float64(rounds)
	}
	return float64(cmp.Or(loop.Rounds, usualRounds))
}

// costOfRound returns about how many cycles one round of a loop takes.
func (m machine) costOfRound(loop *ssa.Value) float64 { return m.cycles(loop, guessRounds) }

// cycles is costOfRound with the inner loops counted as having the rounds that a function gives.
func (m machine) cycles(owner *ssa.Value, rounds func(loop *ssa.Value) float64) float64 {
	total := 0.5 // for the jump
	for _, block := range owner.Blocks {
		if block.Cold {
			continue
		}
		for _, v := range block.Values {
			switch v.Op {
			case ssa.If:
				total += 0.75 * m.cycles(v, rounds)
			case ssa.For, ssa.Loop:
				total += rounds(v) * m.cycles(v, rounds)
			default:
				total += m.cyclesOf(v)
			}
		}
	}
	return total
}

// chargeLoops sets the Rounds and Cycles of each loop, inner ones first. Machine code counts those cycles to know when
// to give way, except in a loop that is sure to be over soon.
func (m machine) chargeLoops(block *ssa.Block) {
	const soon = 2000
	for _, v := range block.Values {
		for _, inner := range v.Blocks {
			m.chargeLoops(inner)
		}
		if v.Op != ssa.For && v.Op != ssa.Loop {
			continue
		}
		v.Rounds = float32(guessRounds(v))
		own := m.cycles(v, func(inner *ssa.Value) float64 {
			if inner.Cycles > 0 {
				return 0
			}
			return float64(inner.Rounds)
		})
		_, known := constantRounds(v)
		if most, isBounded := mostRounds(v); !known && !v.Brief && isBounded && own*most <= soon {
			known, v.Rounds = true, float32(max(most, 1))
		}
		if !known && !v.Brief || own*float64(v.Rounds) > soon {
			v.Cycles = int32(min(own+1, math.MaxInt32))
		}
	}
}

// cyclesOf returns the share of a modern core's time that an operation takes.
func (m machine) cyclesOf(v *ssa.Value) float64 {
	registers := 1.0
	if v.Vector && (v.Type.Bits() == 64 || len(v.Args) > 0 && v.Args[len(v.Args)-1].Type.Bits() == 64 && v.Op != ssa.Load) {
		registers = 2
	}
	switch {
	case v.Op == ssa.Atomic:
		return 20
	case v.Op == ssa.Clear:
		return float64(v.Array.Len*v.Array.Storage.Size()) / float64(4*m.lanes)
	case v.Op == ssa.Gather && v.Aux == alongRows:
		return 3 * float64(m.lanes)
	case v.Op == ssa.Gather:
		return float64(m.lanes)
	case v.Op == ssa.GatherQuads:
		return float64(m.lanes) / 4
	case v.Op == ssa.Load && v.Mask() != nil && m.masksByLane:
		return float64(m.lanes)
	case v.Op == ssa.Store && v.Mask() != nil && !m.predicated:
		return 8 * registers
	case v.Op == ssa.Load && v.Vector && v.Array.Space == ssa.Lanes:
		return 12 // it waits for the scalar stores
	case v.Op == ssa.Load && v.Array.Space == ssa.Lanes:
		return 1
	case v.Op.IsDivision() && v.Type.IsInteger():
		return 8
	case v.Op == ssa.Div || v.Op == ssa.Sqrt:
		return 4 * registers
	case v.Op == ssa.Mul && v.Vector && v.Type == ssa.I64 && !m.predicated:
		return 5
	case !v.Vector && !v.Type.IsFloat() && v.Op != ssa.Store:
		return 0.3
	}
	return 0.5 * registers
}

// registersOf returns how many a vector takes.
func registersOf(v *ssa.Value) int { return v.Type.Bits() / 32 }
