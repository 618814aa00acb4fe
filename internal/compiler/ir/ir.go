// Package ir is the typed, monomorphic form of a kernel: what package frontend
// produces and package lower consumes. Expressions mean what they
// mean in Go, except that every float operation is rounded on its own and that
// floats become integers by saturating.
//
// It has only scalars and flat arrays of them. The front end takes structs, nested arrays, sub-slices and pointers
// apart into those.
package ir

import (
	"math"

	"github.com/accel/accel/dtype"
)

// Form says whether a variable is one value or several.
type Form uint8

// The forms.
const (
	Value   Form = iota
	Pointer      // to the current element of an operand, or to a caller's Value
	Slice
	Array
)

// Var is a parameter or a local.
type Var struct {
	Name string // unique in its function
	Type Scalar // of the value, or of each element
	Form Form
	Len  int // of an Array

	// What the function and its callees do to the memory behind the variable.
	Read, Written bool

	Shared  bool     // the items of a group have one Array among them; otherwise each has its own
	PerItem bool     // it is Shared, but is a row for each item, which no other touches
	Table   []uint64 // the elements of an Array that never changes, each as the Bits of a Const
}

// Func is a kernel's body or a helper, with its type arguments applied.
type Func struct {
	Name    string // unique in its Package
	Params  []*Var
	Results []Scalar
	Body    []Stmt
}

// Kernel is one instance of a kernel.
type Kernel struct {
	Func      *Func
	Types     []dtype.DType // the type arguments that select it
	GroupSize int           // 0 for an elementwise kernel

	// Builtins counts the leading parameters that the launch supplies: an
	// element's index, or a group's index and the count of groups.
	Builtins int
	Uniform  map[*Var]bool

	// Rank is 2 or 3 if the last parameters come from the launch's shape, as [kernel.Kernel.Rank] tells, and otherwise 0.
	Rank int
}

// Family is a kernel as written, with all of its instances.
type Family struct {
	Name      string
	Generic   bool
	Instances []*Kernel

	TypeParams []TypeParam
	Args       []LaunchArg
}

// LaunchArg is a parameter of the function that launches a [Family]. Its types are Go source.
type LaunchArg struct {
	Name string
	Kind ArgKind
	Type string // of a uniform, or of an array's elements

	Parts []ArgPart // the numbers in a uniform, which are an argument each
}

// ArgKind is how a launch is given an argument.
type ArgKind uint8

// The kinds.
const (
	ArrayArg ArgKind = iota
	UniformArg
	RandomArg
)

// ArgPart is one number in a uniform.
type ArgPart struct {
	Path string // such as ".size[2]", or "" for the uniform itself
	Type string
}

// TypeParam is a type parameter of a [Family].
type TypeParam struct {
	Name    string
	Allowed []dtype.DType
	Selects bool // it picks the instance, and does not follow from the first
}

// Package is all the kernels of one Go package and the helpers that they reach.
type Package struct {
	Name     string
	Families []*Family
	Funcs    []*Func
	Imports  map[string]string // the names under which the types of LaunchArgs use other packages, by path
}

// Op is the kind of an expression.
type Op uint8

// The kinds of expression, with the fields that each uses.
const (
	Const     Op = iota // Bits: of an integer sign-extended, of a float as a float64, or 1 for true
	Load                // Var: its value, or through a Pointer the element
	Ref                 // Var: itself, for a helper's Slice or Pointer, or for an intrinsic
	Index               // Var[Args[0]]
	Len                 // len(Var)
	Unary               // Name Args[0], with an operator of Go
	Binary              // Args[0] Name Args[1]
	Convert             // Args[0] as Type
	Intrinsic           // Name(Args...): min, max, a function of package kernel, "math." and one of those, or one below
	Call                // Func(Args...); Type is that of the first result
	Element             // Var[Args[0]], which earlier checks keep in range
)

// The intrinsics that no kernel names.
const (
	SliceEnd = "SliceEnd" // a bound and a capacity: the bound, which must be from 0 to that
	SliceLen = "SliceLen" // low and high, which is not negative: their difference; low must be from 0 to high
	SameBits = "SameBits" // between a 16-bit float and U16

	// These take an element's index, a dimension of the launch, and what [Reciprocal] gives for that.
	RowOf    = "RowOf"    // the quotient
	ColumnOf = "ColumnOf" // the remainder
)

// Reciprocal returns the number by which a dimension is divided by multiplying, or 0 if the launch has too many elements.
func Reciprocal(dimension, elements int) uint64 {
	if elements >= 1<<32 {
		return 0
	}
	return math.MaxUint64 / uint64(max(dimension, 1))
}

// Expr is an expression.
type Expr struct {
	Op   Op
	Type Scalar
	Bits uint64
	Var  *Var
	Name string
	Func *Func
	Args []*Expr
	Site string // the file and line that its fault names, or ""
}

// Constant returns a small whole number as a constant of any type but a 16-bit float.
func Constant(t Scalar, value int) *Expr {
	if t.IsFloat() {
		return &Expr{Op: Const, Type: t, Bits: math.Float64bits(float64(value))}
	}
	return &Expr{Op: Const, Type: t, Bits: uint64(value)}
}

// ValueOf returns the Load of a variable.
func ValueOf(v *Var) *Expr { return &Expr{Op: Load, Type: v.Type, Var: v} }

// Stmt is one of the statement types of this package.
type Stmt interface{ stmt() }

type (
	// Declare brings a variable into being, zeroed.
	Declare struct{ Var *Var }

	// Assign evaluates Values, which may be one call with several results, and
	// then stores them. A target is a Load, an Index, an Element, or nil to drop the value.
	Assign struct{ Targets, Values []*Expr }

	// Block is a scope.
	Block struct{ Body []Stmt }

	// If is a conditional.
	If struct {
		Cond       *Expr
		Then, Else []Stmt
	}

	// For is a loop. Cond and Post may be nil.
	For struct {
		Cond *Expr
		Post *Assign
		Body []Stmt
	}

	// Phase runs Body once for each Item of the group, then waits for them all.
	Phase struct {
		Item *Var
		Size int
		Body []Stmt
	}

	// Switch runs the first case whose condition holds, or else Default.
	Switch struct {
		Cases   []Case
		Default []Stmt
	}

	// Break leaves the innermost For or Switch.
	Break struct{}

	// Continue starts the next round of the innermost For or Phase.
	Continue struct{}

	// Return leaves the function.
	Return struct{ Values []*Expr }
)

// Case is one arm of a [Switch].
type Case struct {
	Cond *Expr
	Body []Stmt
}

func (*Declare) stmt()  {}
func (*Assign) stmt()   {}
func (*Block) stmt()    {}
func (*If) stmt()       {}
func (*For) stmt()      {}
func (*Phase) stmt()    {}
func (*Switch) stmt()   {}
func (*Break) stmt()    {}
func (*Continue) stmt() {}
func (*Return) stmt()   {}
