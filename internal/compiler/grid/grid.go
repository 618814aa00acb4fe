// Package grid turns a lowered kernel into the function that each item of a GPU's grid runs by itself.
//
// The loop over elements or groups becomes the item's position in the grid, and a phase becomes the item's own round
// with a barrier after it. Every item runs the code between phases. That code writes no memory that another can see, and
// reads only what barriers have settled, so all the items of a group take the same way through it and fail its checks alike.
//
// An item that fails a check in a phase skips to the barrier, and the whole group stops there. So no item is left waiting
// at a barrier, or in a loop for a value that was never written.
package grid

import (
	"fmt"

	"github.com/accel/accel/internal/compiler/ssa"
)

// Target is what matters here of the devices that a function is for.
type Target struct {
	SharedMemory int  // the bytes that each of them lets a group share
	SpareGroups  bool // a launch may have more groups than were asked for

	// EndsAtBarrier gives the last phase a barrier too. PoCL 3 has all items follow the first at a branch to code that is
	// also reached around a barrier, so the items must have come together before they go on to any such code.
	EndsAtBarrier bool
}

// CUDA is the target of CUDA C and PTX, whose groups may be folded into the rows of a grid.
var CUDA = Target{SharedMemory: 48 << 10, SpareGroups: true}

// Item returns the function of one item. It has no For but plain ones, and no Clear but those of the item's own arrays.
func Item(program *Program, target Target) (*ssa.Func, error) {
	k, lowered := program.Kernel, program.Func
	c := ssa.NewCopier(lowered, 0)
	c.KeepsRanges = true
	var err error
	c.Rewrite = func(v *ssa.Value) bool {
		if v.Op != ssa.For || ssa.ForKind(v.Aux) != ssa.Elements && ssa.ForKind(v.Aux) != ssa.Groups {
			return false
		}
		body := v.Blocks[0]
		index := body.Params[0]
		position := c.Input(ssa.Source{Kind: ssa.Position}, index.Type, index.Range)
		c.Set(index, position)
		if k.GroupSize() == 0 || target.SpareGroups {
			count := c.Input(ssa.Source{Kind: ssa.Count}, ssa.I64, ssa.Range{Hi: 1 << 59})
			if pack := int64(program.Layout.Pack); pack > 0 {
				count = c.Op(ssa.Div, c.Op(ssa.Add, count, c.Like(count, pack-1)), c.Like(count, pack))
			}
			if position.Type == ssa.I32 {
				count = c.To(ssa.I32, ssa.Truncate, count)
			}
			c.StopIf(c.Op(ssa.Not, c.Op(ssa.Less, position, count)))
		}
		if k.GroupSize() == 0 {
			c.Block(body)
		} else {
			err = newGroup(c, k, target).run(body)
		}
		return true
	}
	c.Block(lowered.Body)
	if err != nil {
		return nil, fmt.Errorf("%s cannot be lowered: %w", k, err)
	}
	fn := c.Finish()
	fn.Sink()
	return fn, fn.Verify()
}
