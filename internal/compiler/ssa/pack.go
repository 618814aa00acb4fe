package ssa

import "slices"

// PackBytes is the size of the widest access to memory that an item of a grid makes.
const PackBytes = 16

// LoadPack appends one, and returns its elements.
func (b *Builder) LoadPack(array *Array, index *Value, count int) []*Value {
	pack := b.loadPack(array, index, uint64(count))
	elements := make([]*Value, count)
	for i := range elements {
		elements[i] = b.unpack(pack, uint64(i))
	}
	return elements
}

func (b *Builder) loadPack(array *Array, index *Value, count uint64) *Value {
	v := b.newValue(LoadPack, Void, false, []*Value{index})
	v.Array, v.Aux = array, count
	return b.Append(v)
}

func (b *Builder) unpack(pack *Value, element uint64) *Value {
	storage := pack.Array.Storage
	v := b.intern(Unpack, storage.Type(), false, element, pack)
	if v.Type == I32 {
		Within(v, storage.Range())
	}
	return v
}

// StorePack appends one.
func (b *Builder) StorePack(array *Array, index *Value, elements []*Value) {
	v := b.newValue(StorePack, Void, false, slices.Concat([]*Value{index}, elements))
	v.Array, v.Aux = array, uint64(len(elements))
	b.Append(v)
}
