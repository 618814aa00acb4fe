// Package ir is the typed, monomorphic form of a kernel: what package frontend
// produces and package lower consumes. Expressions mean what they
// mean in Go, except that every float operation is rounded on its own and that
// floats become integers by saturating.
package ir

import "github.com/accel/accel/dtype"

// Form says whether a variable is one value or several.
type Form uint8

// The forms.
const (
	Value   Form = iota
	Pointer      // to the current element of an operand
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
}

// Family is a kernel as written, with all of its instances.
type Family struct {
	Name      string
	Generic   bool
	Instances []*Kernel

	TypeParams []TypeParam
	ArgTypes   []string // of each result and then each parameter: a type parameter's name, or ""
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
}

// Op is the kind of an expression.
type Op uint8

// The kinds of expression, with the fields that each uses.
const (
	Const     Op = iota // Bits: of an integer sign-extended, of a float as a float64, or 1 for true
	Load                // Var: its value, or through a Pointer the element
	Ref                 // Var: a slice or pointer passed on to a helper
	Index               // Var[Args[0]]
	Len                 // len(Var)
	Unary               // Name Args[0], with an operator of Go
	Binary              // Args[0] Name Args[1]
	Convert             // Args[0] as Type
	Intrinsic           // Name(Args...): min, max or a function of package kernel
	Call                // Func(Args...); Type is that of the first result
)

// Expr is an expression.
type Expr struct {
	Op   Op
	Type Scalar
	Bits uint64
	Var  *Var
	Name string
	Func *Func
	Args []*Expr
}

// Stmt is one of the statement types of this package.
type Stmt interface{ stmt() }

type (
	// Declare brings a variable into being, zeroed.
	Declare struct{ Var *Var }

	// Assign evaluates Values, which may be one call with several results, and
	// then stores them. A target is a Load, an Index, or nil to drop the value.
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
