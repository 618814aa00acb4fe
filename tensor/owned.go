package tensor

import (
	"slices"

	"github.com/accel/accel"
)

// fewTensors is how many a scope holds without allocating, and searches without an index.
const fewTensors = 16

// ownedList has the tensors that a scope must free, in the order of their making. One that is taken out leaves a
// nil, so that the others keep their places.
type ownedList struct {
	tensors []*Tensor
	holes   int

	places  map[*accel.Buffer]int // of tensors[:indexed]
	indexed int
}

func (l *ownedList) add(tensors ...*Tensor) { l.tensors = append(l.tensors, tensors...) }

// take removes and returns the tensor that owns a buffer, or nil.
func (l *ownedList) take(b *accel.Buffer) *Tensor {
	i, ok := l.find(b)
	if !ok {
		return nil
	}
	owner := l.tensors[i]
	l.tensors[i] = nil
	l.holes++
	delete(l.places, b)
	return owner
}

func (l *ownedList) find(b *accel.Buffer) (place int, ok bool) {
	if len(l.tensors)-l.indexed > fewTensors {
		l.index()
	}
	for i, x := range slices.Backward(l.tensors[l.indexed:]) {
		if x != nil && x.buffer == b {
			return l.indexed + i, true
		}
	}
	place, ok = l.places[b]
	return place, ok
}

func (l *ownedList) index() {
	if l.places == nil {
		l.places = map[*accel.Buffer]int{}
	}
	for ; l.indexed < len(l.tensors); l.indexed++ {
		if x := l.tensors[l.indexed]; x != nil {
			l.places[x.buffer] = l.indexed
		}
	}
}

// compact closes the holes once they are half of the list. It moves tensors, so no operation may be in progress.
func (l *ownedList) compact() {
	if 2*l.holes > len(l.tensors) {
		*l = ownedList{tensors: slices.DeleteFunc(l.tensors, func(x *Tensor) bool { return x == nil })}
	}
}

// freeFrom frees the tensors from a place on, except the owner of result's memory.
func (l *ownedList) freeFrom(place int, result *Tensor) {
	for ; l.indexed > place; l.indexed-- {
		delete(l.places, l.tensors[l.indexed-1].orZero().buffer)
	}
	for _, x := range l.tensors[place:] {
		switch {
		case x == nil:
			l.holes--
		case result != nil && x.buffer == result.buffer:
			l.tensors[place] = x
			place++
		default:
			x.Free()
		}
	}
	clear(l.tensors[place:])
	l.tensors = l.tensors[:place]
}
