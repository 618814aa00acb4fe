package jit

import (
	"encoding/binary"

	"github.com/accel/accel/internal/compiler/ssa"
)

// tablesOf returns the memory of a function's tables, by the complement of their Arg.
func tablesOf(fn *ssa.Func) map[int][]byte {
	tables := map[int][]byte{}
	for _, array := range fn.Body.Arrays() {
		if array.Table == nil {
			continue
		}
		size := array.Storage.Size()
		bytes := make([]byte, max(array.Len, ssa.TableRoom)*size+8-size)
		for i, bits := range array.Table {
			binary.LittleEndian.PutUint64(bytes[i*size:], bits) // the next element overwrites what is too much
		}
		tables[^array.Arg] = bytes
	}
	return tables
}
