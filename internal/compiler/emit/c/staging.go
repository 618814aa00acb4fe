package c

import (
	"fmt"
	"slices"

	"github.com/accel/accel/internal/compiler/lower"
	"github.com/accel/accel/internal/compiler/ssa"
	"github.com/accel/accel/kernel"
)

// A Cambricon core is quick only on its own memory, the NRAM. So an elementwise kernel in BANG C copies its contiguous
// operands there a tile at a time. If the vector unit has all of its operations, each is one call on the whole tile.
// Otherwise its scalar loop runs on the tile.

const (
	stagingBytes = 96 << 10 // which every core has to spare
	vectorLanes  = 64       // a vector's length must be a multiple of 128 bytes
)

// staging is the plan of such a kernel.
type staging struct {
	*entry
	loop     *ssa.Value
	arrays   []*ssa.Array          // that are copied
	vectors  map[*ssa.Value]string // the tile that holds each value, or nil for the scalar loop
	tiles    []string              // their declarations, without the length
	perIndex int                   // the bytes of one element of each
}

// stagingOf returns nil if the kernel has no contiguous element argument.
func stagingOf(e *entry, layout *lower.Layout) *staging {
	s := &staging{entry: e}
	for n, p := range e.kernel.Params() {
		if array := e.globals[n]; array != nil && p.Role == kernel.Element && layout.Operands[n].Form == lower.Contiguous {
			s.arrays = append(s.arrays, array)
		}
	}
	if s.arrays == nil {
		return nil
	}
	s.loop = e.fn.Body.Values[len(e.fn.Body.Values)-1]
	return s
}

func (s *staging) newTile(storage ssa.Storage) string {
	name := fmt.Sprint("tile", len(s.tiles))
	s.tiles = append(s.tiles, s.elementName(storage)+" "+name)
	s.perIndex += storage.Size()
	return name
}

// run writes a loop over the tiles of the task's share, from first to last.
func (s *staging) run() {
	for _, array := range s.arrays {
		s.entry.arrays[array] = s.newTile(array.Storage)
	}
	s.fromBegin = s.arrays
	isVector := s.suitsVectors()
	if isVector {
		s.planVectors()
	}
	length := max(stagingBytes/s.perIndex/vectorLanes, 1) * vectorLanes
	for _, tile := range s.tiles {
		s.line("__nram__ %s[%d];", tile, length)
	}
	s.nest(fmt.Sprintf("for (u64 begin = first; begin < last; begin += %d)", length), func() {
		s.line("const u64 end = begin + %d < last ? begin + %[1]d : last;", length)
		s.copyTiles(ssa.Load)
		if isVector {
			s.runVectors()
		} else {
			s.block(s.fn.Body)
		}
		s.copyTiles(ssa.Store)
	})
}

// copyTiles brings in the arrays that are loaded from, or takes out those that are stored to.
func (s *staging) copyTiles(op ssa.Op) {
	for _, v := range s.loop.Blocks[0].Values {
		if v.Op != op || !slices.Contains(s.arrays, v.Array) {
			continue
		}
		tile, global := s.entry.arrays[v.Array], s.argName(v.Array.Arg)+" + begin"
		bytes := fmt.Sprint("(end - begin) * ", v.Array.Storage.Size())
		switch {
		case op == ssa.Load:
			s.line("__memcpy(%s, %s, %s, GDRAM2NRAM);", tile, global, bytes)
		case s.vectors != nil:
			s.line("__memcpy(%s, %s, %s, NRAM2GDRAM);", global, s.vectors[v.Args[1]], bytes)
		default:
			s.line("__memcpy(%s, %s, %s, NRAM2GDRAM);", global, tile, bytes)
		}
	}
}

// suitsVectors reports whether Cambricon's public sources show a call for each operation of the loop.
func (s *staging) suitsVectors() bool {
	body := s.loop.Blocks[0]
	return !slices.ContainsFunc(body.Values, func(v *ssa.Value) bool {
		switch v.Op {
		case ssa.Load:
			return !slices.Contains(s.arrays, v.Array)
		case ssa.Store:
			return !slices.Contains(s.arrays, v.Array) || !s.isHeldAs(v.Args[1], v.Array.Storage)
		case ssa.Add, ssa.Sub, ssa.Mul, ssa.Neg, ssa.Abs:
			return v.Type != ssa.F32
		case ssa.FromHalf:
			return !s.isHeldAs(v.Args[0], ssa.StoredU16)
		}
		return v.Op != ssa.ToHalf
	})
}

// isHeldAs reports whether a value would have a tile of that storage.
func (s *staging) isHeldAs(v *ssa.Value, storage ssa.Storage) bool {
	switch {
	case s.loop.Blocks[0].Outside(v) || v.Op == ssa.Param:
		return false
	case v.Op == ssa.Load:
		return v.Array.Storage == storage
	case v.Op == ssa.ToHalf:
		return storage == ssa.StoredU16
	}
	return storage == ssa.StoredF32
}

func (s *staging) planVectors() {
	s.vectors = map[*ssa.Value]string{}
	for _, v := range s.loop.Blocks[0].Values {
		switch v.Op {
		case ssa.Load:
			s.vectors[v] = s.entry.arrays[v.Array]
		case ssa.Store:
		case ssa.ToHalf:
			s.vectors[v] = s.newTile(ssa.StoredU16)
		default:
			s.vectors[v] = s.newTile(ssa.StoredF32)
		}
	}
}

func (s *staging) runVectors() {
	for _, v := range s.statements(s.fn.Body) {
		if v != s.loop {
			s.statement(v)
		}
	}
	s.line("const int lanes = (end - begin + %d) / %d * %[2]d;", vectorLanes-1, vectorLanes)
	for _, v := range s.loop.Blocks[0].Values {
		if v.Op.IsPure() {
			s.vectorOperation(v)
		}
	}
}

func (s *staging) vectorOperation(v *ssa.Value) {
	x, y := v.Args[0], v.Args[len(v.Args)-1]
	result := s.vectors[v]
	switch {
	case v.Op == ssa.FromHalf:
		s.line("__bang_half2float(%s, (half *)%s, lanes);", result, s.vectors[x])
	case v.Op == ssa.ToHalf:
		s.line("__bang_float2half_rn((half *)%s, %s, lanes);", result, s.vectors[x])
	case v.Op == ssa.Abs:
		s.line("__bang_abs(%s, %s, lanes);", result, s.vectors[x])
	case v.Op == ssa.Neg:
		s.line("__bang_mul_scalar(%s, %s, -1.0f, lanes);", result, s.vectors[x])
	case s.vectors[y] == "":
		s.line("__bang_%s_scalar(%s, %s, %s, lanes);", v.Op, result, s.vectors[x], s.plain(y))
	case s.vectors[x] != "":
		s.line("__bang_%s(%s, %s, %s, lanes);", v.Op, result, s.vectors[x], s.vectors[y])
	case v.Op == ssa.Sub:
		s.line("__bang_mul_scalar(%s, %s, -1.0f, lanes);", result, s.vectors[y])
		s.line("__bang_add_scalar(%s, %[1]s, %s, lanes);", result, s.plain(x))
	default:
		s.line("__bang_%s_scalar(%s, %s, %s, lanes);", v.Op, result, s.vectors[y], s.plain(x))
	}
}
