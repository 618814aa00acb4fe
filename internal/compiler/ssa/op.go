package ssa

// Op is the kind of an operation.
type Op uint8

// The operations that have no effect. Unless its comment says otherwise, the operands of one have the type of its
// result. Integers wrap, and each float operation rounds once, to nearest even.
const (
	Const  Op = iota // Aux: an integer sign-extended, a float's own bits, or 1 for true
	Undef            // any value
	Input            // Aux: a number in the function's Inputs
	Param            // of a block
	Result           // of an If, a For or a Loop

	Add
	Sub
	Mul
	Div         // signed, toward zero; an integer over 0 gives 0
	DivUnsigned // likewise
	Rem         // x - Div(x, y)*y
	RemUnsigned
	Min // signed; of floats as in Go, where NaN wins and -0 is below 0
	Max
	And // of integers or of Bool
	Or
	Xor
	ShiftLeft // by less than the width; another count gives any value
	ShiftRight
	ShiftRightSigned

	Equal // the comparisons give Bool
	Less
	LessEqual // of floats
	LessUnsigned

	Not    // of Bool
	Select // condition, if true, if false
	Neg    // of a float, as are those that follow
	Abs
	Sqrt
	Floor
	Ceil
	Round // ties to even
	FMA

	Extend         // I32 to I64, signed
	ExtendUnsigned // I32 to I64
	Truncate       // I64 to I32
	ToFloat        // from a signed integer
	ToInteger      // signed, toward zero; a float that is out of range gives any value
	Resize         // between F32 and F64
	Bitcast        // between an integer and the float of its width
	FromHalf       // the bits of an IEEE half to F32
	ToHalf
	ToBFloat // F32 to the bits of a bfloat16, for a target that asks for it
	Unpack   // of a LoadPack, the element that Aux names
	Call     // of floats; Aux is a number in the function's Callees

	Splat         // a vector of one scalar
	Iota          // each lane's number
	Permute       // a vector, and integers as wide as its elements: the lane of it to take, modulo their number
	ZipLow        // of two vectors of 32-bit elements: within each four lanes, the first two of each by turns
	ZipHigh       // likewise the last two
	LaneBits      // an I32 with a bit for each lane of a vector of Bool
	Reduce        // a vector's lanes combined by the operation Aux
	TrailingZeros // of an I32 that is not 0

	// The operations on an Array, whose indices are in range. A scalar index is an I64, or for an item of a grid may be an I32. A load or a store of a vector may end with a
	// mask, and then touches only the lanes that it has.

	Load   // index; a vector is the elements from that index on
	Gather // a vector of indices, I32 or I64

	// GatherQuads takes a vector of I64 and a scalar to add to them. For each four lanes it gives four 32-bit elements
	// in a row, from the index in the one of those lanes that Aux names.
	GatherQuads

	// LoadPack and StorePack take the index of Aux elements in a row, whose address is a multiple of their size, and then
	// the elements to store. They are for an item of a grid.
	LoadPack

	Store // index, value
	StorePack
	Atomic // index, value, and for CompareExchange the value expected; Aux is an [AtomicOp]; it gives the old element
	Clear  // zeroes the whole of an array that is not Global

	// These four are for a function that each item of a grid runs by itself.

	Barrier // waits for the rest of the group; Aux is the [Space] as far as which it orders accesses, Shared or Global
	Shuffle // takes an I32 and a lane; all the items run it, and each gets the I32 of that lane in its subgroup
	Stop    // the item goes no further
	Try     // runs a block, which is all that a failed Check in it leaves, and gives whether one did; the item must then stop

	// Check takes a condition, and two I64 that a fault reports: an index and a size, or a shift's count. Unless the
	// condition holds, the item goes no further.
	Check

	// If takes a scalar condition. It runs one of two blocks, and its results are what that yields.
	If

	// For takes start, limit, a positive step, and then initial values. It runs a block for each counter from start
	// while that is less than limit. The block's parameters are the counter and the values, and it yields their next
	// ones. The results are the last. Aux is a [ForKind].
	For

	// Loop takes initial values, which are the parameters of its first block. That yields a condition. While it
	// holds, the second block, which can use all of the first, runs and yields the next values. The results are
	// the last.
	Loop
)

// AtomicOp is the Aux of an [Atomic].
type AtomicOp uint64

// The atomic operations.
const (
	AtomicAdd AtomicOp = iota
	AtomicMin
	AtomicMax
	AtomicExchange
	AtomicCompareExchange
)

// ForKind is the Aux of a [For].
type ForKind uint64

// The kinds of For. All but the first have a step of 1 and no values, and their rounds may run in any order.
const (
	Sequence ForKind = iota
	Elements         // those of an elementwise launch
	Groups           // those of a group kernel's launch
	Phase            // the items of a group, with a barrier after them
)

// IsPure reports whether the operation neither has an effect nor reads memory.
func (op Op) IsPure() bool { return op < Load }

// HasEffect reports whether the operation itself must run even if nothing uses it. A Loop may never end.
func (op Op) HasEffect() bool { return op >= Store && op <= Check || op == Loop }

// Writes reports whether the operation changes some elements of its array.
func (op Op) Writes() bool { return op == Store || op == StorePack || op == Atomic }

// IsComparison reports whether the operation gives a Bool from two numbers.
func (op Op) IsComparison() bool { return op >= Equal && op <= LessUnsigned }

// IsDivision reports whether the operation is a quotient or a remainder.
func (op Op) IsDivision() bool { return op >= Div && op <= RemUnsigned }

// Commutes reports whether two operands may change places.
func (op Op) Commutes() bool {
	switch op {
	case Add, Mul, Min, Max, And, Or, Xor, Equal:
		return true
	}
	return false
}

var opNames = [...]string{
	Const: "const", Undef: "undef", Input: "input", Param: "param", Result: "result",
	Add: "add", Sub: "sub", Mul: "mul", Div: "div", DivUnsigned: "udiv", Rem: "rem", RemUnsigned: "urem", Min: "min", Max: "max",
	And: "and", Or: "or", Xor: "xor", ShiftLeft: "shl", ShiftRight: "shr", ShiftRightSigned: "sar",
	Equal: "equal", Less: "less", LessEqual: "lessequal", LessUnsigned: "uless",
	Not: "not", Select: "select", Neg: "neg", Abs: "abs", Sqrt: "sqrt", Floor: "floor", Ceil: "ceil", Round: "round",
	FMA:    "fma",
	Extend: "extend", ExtendUnsigned: "uextend", Truncate: "truncate", ToFloat: "tofloat", ToInteger: "tointeger",
	Resize: "resize", Bitcast: "bitcast", FromHalf: "fromhalf", ToHalf: "tohalf", ToBFloat: "tobfloat",
	Unpack: "unpack", LoadPack: "loadpack", StorePack: "storepack",
	Splat: "splat", Iota: "iota", Permute: "permute", ZipLow: "ziplow", ZipHigh: "ziphigh", LaneBits: "lanebits", Reduce: "reduce", TrailingZeros: "trailingzeros",
	Load: "load", Gather: "gather", GatherQuads: "gatherquads", Store: "store", Atomic: "atomic", Clear: "clear", Check: "check",
	Call: "call", Barrier: "barrier", Shuffle: "shuffle", Stop: "stop", Try: "try",
	If: "if", For: "for", Loop: "loop",
}

func (op Op) String() string { return opNames[op] }
