package kernels

import "github.com/accel/accel/kernel"

// Arange returns start + i*step.
//
//accel:elementwise uniform=start,step
func Arange[T signless](i kernel.Index, start, step T) T { return start + T(i)*step }

// Gather picks along the middle axis of x, seen as [outer, size, inner], into a
// result seen as [outer, picks, inner].
//
//accel:elementwise uniform=size,picks,inner
func Gather[T signlessElement](i kernel.Index, index int64, x []T, size, picks, inner int) T {
	outer, within := int(i)/(picks*inner), int(i)%inner
	return x[(outer*size+kernel.Bound(int(index), size))*inner+within]
}

// IndexSelect is [Gather] with one index for each whole slice of the result.
//
//accel:elementwise uniform=size,inner
func IndexSelect[T signlessElement](i kernel.Index, index []int64, x []T, size, inner int) T {
	return Gather(i, index[int(i)/inner%len(index)], x, size, len(index), inner)
}

// ScatterAdd adds src, seen as [outer, picks, inner], into out, seen as [outer, size, inner], where index
// says along the middle axis. The index has src's shape, or only picks elements if it is shared. An item
// adds a whole line in order, so no sum depends on timing.
//
//accel:group size=64
func ScatterAdd[T kernel.Number](g kernel.Group, out, src []T, index []int64, size, picks, inner int, shared bool) {
	for item := range g.Size {
		line := g.Index*g.Size + item
		for pick := 0; pick < picks && line < len(src)/picks; pick++ {
			from := (line/inner*picks+pick)*inner + line%inner
			to := kernel.Bound(int(index[kernel.Select(shared, pick, from)]), size)
			out[(line/inner*size+to)*inner+line%inner] += src[from]
		}
	}
}

// SortedScatterAdd is [ScatterAdd] once each line of the index has been sorted, with equals in order. The targets are its
// values and the sources their places, both as [outer, inner, picks], or as one line if the index is shared. It runs once for
// each element of src, and the first of those with one target adds them all.
//
//accel:elementwise uniform=size,picks,inner,shared
func SortedScatterAdd[T kernel.Number](i kernel.Index, out, src []T, targets, sources []int64, size, picks, inner int, shared bool) {
	outer, first, column := int(i)/inner/picks, int(i)/inner%picks, int(i)%inner
	line := kernel.Select(shared, 0, (outer*inner+column)*picks)
	target := targets[line+first]
	if first > 0 && targets[line+first-1] == target {
		return
	}
	to := (outer*size+kernel.Bound(int(target), size))*inner + column
	total := out[to]
	for rank := first; rank < picks && targets[line+rank] == target; rank++ {
		total += src[(outer*picks+within(int(sources[line+rank]), picks))*inner+column]
	}
	out[to] = total
}

// The modes of [Pad].
const (
	PadConstant = iota
	PadReflect
	PadReplicate
	PadCircular
)

// PadSource returns which of size elements stands at a position beyond them, or -1 for the constant.
func PadSource(position, size, mode int) int {
	switch {
	case position >= 0 && position < size:
		return position
	case mode == PadReflect:
		return kernel.Select(position < 0, -position, 2*(size-1)-position)
	case mode == PadReplicate:
		return kernel.Select(position < 0, 0, size-1)
	case mode == PadCircular:
		return kernel.Select(position < 0, position+size, position-size)
	}
	return -1
}

// Pad lengthens the middle axis of x, seen as [outer, size, inner], to padded.
//
//accel:elementwise uniform=size,inner,before,padded,mode
func Pad[T signlessElement](i kernel.Index, x []T, constant T, size, inner, before, padded, mode int) T {
	source := PadSource(int(i)/inner%padded-before, size, mode)
	if source < 0 {
		return constant
	}
	return x[(int(i)/inner/padded*size+source)*inner+int(i)%inner]
}
