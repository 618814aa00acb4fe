package vector

import "github.com/accel/accel/internal/compiler/ssa"

// This file gathers four neighbouring bytes at once, as when a number is read with encoding/binary.

const wordBytes = 4

// byteAt is the index of a load, as a value plus a constant.
type byteAt struct {
	array  *ssa.Array
	base   *ssa.Value
	offset int64
}

// wordPart is a load's place in a word, all of whose bytes are loaded before anything can stop the item.
type wordPart struct {
	words *ssa.Array
	first byteAt
	place int64
}

func findWords(fn *ssa.Func) map[*ssa.Value]wordPart {
	parts, twins := map[*ssa.Value]wordPart{}, map[*ssa.Array]*ssa.Array{}
	var visit func(*ssa.Block)
	visit = func(block *ssa.Block) {
		var run []*ssa.Value
		for _, v := range block.Values {
			switch {
			case v.Op == ssa.Load && isPlainBytes(v.Array):
				run = append(run, v)
			case v.Op != ssa.Load && v.Op != ssa.Store && !v.Op.IsPure():
				joinWords(run, parts, twins)
				run = nil
			}
			for _, inner := range v.Blocks {
				visit(inner)
			}
		}
		joinWords(run, parts, twins)
	}
	visit(fn.Body)
	return parts
}

func isPlainBytes(a *ssa.Array) bool {
	return a.Constant && a.Space == ssa.Global && a.Table == nil && (a.Storage == ssa.StoredU8 || a.Storage == ssa.StoredI8)
}

// joinWords cuts each stretch of neighbouring bytes into words, from its lowest.
func joinWords(loads []*ssa.Value, parts map[*ssa.Value]wordPart, twins map[*ssa.Array]*ssa.Array) {
	if len(loads) < wordBytes {
		return
	}
	byPlace := map[byteAt]*ssa.Value{}
	for _, load := range loads {
		at := byteAt{load.Array, load.Args[0], 0}
		if index := at.base; index.Op == ssa.Add && index.Args[1].IsConst() {
			at.base, at.offset = index.Args[0], index.Args[1].Int()
		}
		byPlace[at] = load
	}
	after := func(at byteAt, bytes int64) byteAt { return byteAt{at.array, at.base, at.offset + bytes} }
	for first := range byPlace {
		if byPlace[after(first, -1)] != nil {
			continue
		}
		length := int64(0)
		for byPlace[after(first, length)] != nil {
			length++
		}
		if twins[first.array] == nil {
			twins[first.array] = new(*first.array)
			twins[first.array].Storage, twins[first.array].ByteIndexed = ssa.StoredI32, true
		}
		for i := range length - length%wordBytes {
			parts[byPlace[after(first, i)]] = wordPart{twins[first.array], after(first, i-i%wordBytes), i % wordBytes}
		}
	}
}

// gatherByte takes it from its word, whose gather the four share.
func (l *lanewise) gatherByte(part wordPart) *ssa.Value {
	base := l.Get(part.first.base)
	word := l.gather(address{part.words, l.Op(ssa.Add, base, l.Like(base, part.first.offset)), l.of(part.first.base)})
	if part.first.array.Storage == ssa.StoredI8 {
		return l.Op(ssa.ShiftRightSigned, l.Op(ssa.ShiftLeft, word, l.Like(word, 24-8*part.place)), l.Like(word, 24))
	}
	return l.Op(ssa.And, l.Op(ssa.ShiftRight, word, l.Like(word, 8*part.place)), l.Like(word, 0xff))
}
