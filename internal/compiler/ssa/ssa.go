// Package ssa is the lowered form of a kernel: structured SSA, with helpers inlined, every check explicit, and
// operations simple enough for an emitter to spell.
//
// Control flow is a tree of blocks. There are no jumps: a block yields values to the [If], [For] or [Loop] that owns
// it. Every operation that has no effect is total, so it may be computed where the kernel would not have reached it.
//
// A function is made only through a [Builder], which folds constants, shares equal values, hoists what does not change
// out of loops, tracks the range of each integer and drops the checks that it can prove. A pass reads one function
// and builds another, and so gets all of that too.
package ssa

import (
	"math"

	"github.com/accel/accel/internal/base/fault"
)

// Type is that of a value, or of each lane of a vector. Integers have no sign; operations do.
type Type uint8

// The types. A narrower integer is held in an I32, extended as its Go type would be, and so are the bits of a 16-bit
// float.
const (
	Void Type = iota
	Bool
	I32
	I64
	F32
	F64
)

// IsFloat reports whether t is F32 or F64.
func (t Type) IsFloat() bool { return t == F32 || t == F64 }

// IsInteger reports whether t is I32 or I64.
func (t Type) IsInteger() bool { return t == I32 || t == I64 }

// Bits returns the width of a number.
func (t Type) Bits() int {
	if t == I64 || t == F64 {
		return 64
	}
	return 32
}

// Value is an operation, and its result if it has one.
type Value struct {
	ID     int // from 0, and below the function's count of values
	Op     Op
	Type   Type
	Vector bool // it has a lane for each of several items
	Args   []*Value

	// Aux is a constant's bits, an input's number, a check's [Fault], or the operation of a [Reduce] or an [Atomic].
	Aux uint64

	Array   *Array   // of a memory operation
	Blocks  []*Block // of an If, a For or a Loop
	Results []*Value // likewise

	// Range holds an integer, taken as signed, wherever it is computed.
	Range Range

	Block *Block // where it is computed, or nil for a constant

	// Of a For or a Loop that has been prepared for a CPU.
	Rounds float32 // how many it is guessed to have
	Brief  bool    // it is sure to have few
	Cycles int32   // what a round takes, or 0 if that is counted in the loop around it
}

// IsConst reports whether v is a constant.
func (v *Value) IsConst() bool { return v.Op == Const }

// Int returns an integer constant.
func (v *Value) Int() int64 { return int64(v.Aux) }

// Float returns a float constant.
func (v *Value) Float() float64 {
	if v.Type == F32 {
		return float64(math.Float32frombits(uint32(v.Aux)))
	}
	return math.Float64frombits(v.Aux)
}

// Is reports whether v is the integer constant n, or for 1 and 0 true and false.
func (v *Value) Is(n int64) bool { return v.Op == Const && !v.Type.IsFloat() && v.Int() == n }

// Mask returns that of an access to memory, or nil if it has none.
func (v *Value) Mask() *Value {
	operands := 1
	if v.Op == Store {
		operands = 2
	}
	if !v.Vector || len(v.Args) == operands || v.Op == GatherQuads {
		return nil
	}
	return v.Args[operands]
}

// Block is a list of operations that run in order.
type Block struct {
	Params []*Value
	Values []*Value
	Yields []*Value

	// Cold marks a branch that is seldom taken.
	Cold bool

	depth   int
	repeats bool // it is the outermost block of a loop
	open    bool // it is being built
}

// Walk calls visit for each operation of the block and of those within it, outer ones first.
func (b *Block) Walk(visit func(*Value)) {
	for _, v := range b.Values {
		visit(v)
		for _, inner := range v.Blocks {
			inner.Walk(visit)
		}
	}
}

// Outside reports whether v, which the block can use, is computed before it.
func (b *Block) Outside(v *Value) bool { return v.Block == nil || v.Block.depth < b.depth }

// Storage is how an array holds an element.
type Storage uint8

// The kinds of storage. The narrow ones are loaded as I32.
const (
	StoredBool Storage = iota + 1
	StoredU8
	StoredI8
	StoredU16
	StoredI16
	StoredI32
	StoredI64
	StoredF32
	StoredF64
)

var storages = [...]struct {
	name string
	size int
	Type
}{
	StoredBool: {"bool", 1, Bool},
	StoredU8:   {"u8", 1, I32}, StoredI8: {"i8", 1, I32},
	StoredU16: {"u16", 2, I32}, StoredI16: {"i16", 2, I32},
	StoredI32: {"i32", 4, I32}, StoredI64: {"i64", 8, I64},
	StoredF32: {"f32", 4, F32}, StoredF64: {"f64", 8, F64},
}

// Size returns the bytes in an element.
func (s Storage) Size() int { return storages[s].size }

// Type returns that of a loaded element.
func (s Storage) Type() Type { return storages[s].Type }

// StorageOf returns the storage that holds a type as it is.
func StorageOf(t Type) Storage {
	return [...]Storage{Bool: StoredBool, I32: StoredI32, I64: StoredI64, F32: StoredF32, F64: StoredF64}[t]
}

// Space says who can reach an array.
type Space uint8

// The spaces.
const (
	Global  Space = iota // an argument of the launch, or a table
	Shared               // a group's own
	Private              // an item's own
	Lanes                // a vector's, on their way to or from scalar code
)

// Array is memory. Two arrays overlap only if both are read-only, or are element arguments computed in place.
type Array struct {
	Name    string
	Storage Storage
	Space   Space
	Arg     int  // which argument a Global one is; below 0, which table
	Len     int  // of any but an argument
	Small   bool // every index fits an I32
	Traffic Traffic

	Constant bool // nothing writes it while the kernel runs
	Sliced   bool // an access may be kept in range by a check of some other number than its index

	PerItem bool // it is Shared, but each item touches only its own equal part

	ByteIndexed bool // its indices count bytes, and it is only gathered from

	Table []uint64 // the bits of its elements, if they are known
}

// Scale returns the bytes that an index counts.
func (a *Array) Scale() int {
	if a.ByteIndexed {
		return 1
	}
	return a.Storage.Size()
}

// TableRoom is how many elements of a table a CPU may load, however few it has.
const TableRoom = 64

// Traffic is a hint at how a launch passes over an array.
type Traffic uint8

// The kinds of traffic.
const (
	Cached      Traffic = iota // or nothing is known
	Swept                      // it is too large for the cache, and is passed over in order
	Overwritten                // likewise, and it is only written
)

// Fault is what a failed [Check] reports.
type Fault = fault.Code

// InputKind says what an [Input] reads.
type InputKind uint8

// The kinds of input.
const (
	Begin      InputKind = iota // the first element or group to run
	End                         // the one after the last
	Count                       // those of the whole launch
	Dim                         // a dimension of the launch's shape
	ArgValue                    // an argument that is a number
	ArgLen                      // the length of a slice
	ArgStride                   // the stride of an element argument along a dimension
	ArgAddress                  // the start of an array
	Position                    // in a grid, the item's element or group, which may be beyond the last
	Item                        // in a grid, the item's place in its group
	Reciprocal                  // of the divisor that Arg numbers: a multiplier in the low half, and a shift in the high
)

// Source is a fact about a launch.
type Source struct {
	Kind     InputKind
	Arg, Dim int
}

// Target is what a CPU's vectors can do.
type Target struct {
	Lanes     int // a power of two
	Registers int // for vectors

	// Predicated is true if a load or a store of any size takes a mask at no cost.
	Predicated bool

	// MasksByLane is true if no instruction takes a mask, so that a load or a store with one goes a lane at a time.
	MasksByLane bool

	// ConvertsLongs is true if I64 converts to and from floats.
	ConvertsLongs bool

	// Reassociates lets a loop add or multiply floats in a lane for each of several rounds. The result then depends on
	// the target and on what is known of the number of rounds, and is not that of the Go loop.
	Reassociates bool
}

// Func is a kernel, for one layout of its arguments.
type Func struct {
	Name    string
	Inputs  []Source // by number
	Callees []*Func  // by number
	Body    *Block
	Lanes   int // in each vector, or 0 if there is none
	Values  int // how many have been made

	Cycles float64 // a guess at what an element or a group takes, once it has been prepared for a CPU
}
