package driver

import (
	"fmt"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/base/fault"
	"github.com/accel/accel/internal/compiler/emit/c"
	"github.com/accel/accel/internal/compiler/lower"
	"github.com/accel/accel/kernel"
)

// Preparer is implemented by a [Program] that is compiled for each [Layout] that it meets.
type Preparer interface {
	// Prepare is called before Launch with the same calls and with no lock held. It may block.
	Prepare(calls []Call) error
}

// CompileInspector is implemented by a [Device] that compiles kernels and keeps the results.
type CompileInspector interface {
	// IsCompiled reports whether Load would compile nothing.
	IsCompiled(k *kernel.Kernel, compileBackend string) bool
}

// CompileError is the refusal of a kernel by a compiler.
type CompileError struct {
	Kernel string
	Log    string // all that the compiler said
}

func (e *CompileError) Error() string {
	return fmt.Sprintf("%s does not compile:\n%s", e.Kernel, e.Log)
}

// Layout is what generated source is specialised for: which element arguments are values, strided
// or stored narrow. It is comparable, and the zero value has none of those.
type Layout struct{ layout lower.Layout }

// LayoutOf returns the layout of a call of k.
func LayoutOf(k *kernel.Kernel, call *Call) (l Layout) {
	for i, p := range k.Params() {
		if p.Role != kernel.Element {
			continue
		}
		arg, operand := &call.Args[i], &l.layout.Operands[i]
		if arg.Memory == nil {
			operand.Form = lower.Value
		} else if arg.Strides != nil {
			operand.Form = lower.Strided
			l.layout.Rank = uint8(len(call.Shape))
		}
		if arg.DType != p.DType {
			operand.Storage = arg.DType
		}
	}
	return l
}

// Rank returns the dimensions of the shape if an argument is strided, and otherwise 0.
func (l *Layout) Rank() int { return int(l.layout.Rank) }

// Operand says how an element argument is given. The storage is 0 unless it is narrower than the parameter.
func (l *Layout) Operand(index int) (isValue, isStrided bool, storage dtype.DType) {
	operand := l.layout.Operands[index]
	return operand.Form == lower.Value, operand.Form == lower.Strided, operand.Storage
}

// Source is a generated kernel as C for a device. Its entry point takes, in order:
//
//   - the start of the allocation of each argument that [IsArray], or null for an empty slice;
//   - if it is Fallible, an array of [FaultRecord];
//   - by value, a struct of the 64-bit words that [AppendWords] gives.
//
// It runs in one dimension: a group kernel as Shape[0] groups, and an elementwise one as enough groups
// to give each element an item. CUDA C may also be given those groups, or more, as the rows of a grid. BANG C
// runs as any number of block tasks, which share the work. So does plain C, whose entry point takes an array of the
// pointers, an array of the words, the number of its task and how many there are.
type Source struct {
	Text, Entry string
	Items       int // in each group
	Fallible    bool
}

// Generate prints a generated kernel in a dialect. The items are those in each group of an
// elementwise kernel.
func Generate(k *kernel.Kernel, dialect kernel.Dialect, layout Layout, items int) (Source, error) {
	if k.GroupSize() > 0 {
		items = k.GroupSize()
	}
	printed, err := c.Print(k, dialect, &layout.layout, items)
	return Source{printed.Text, c.Entry, items, printed.Fallible}, err
}

// IsArray reports whether an argument for the parameter is passed as a pointer.
func IsArray(p *kernel.Param, arg *Arg) bool { return p.Role == kernel.Slice || arg.Memory != nil }

// AppendWords appends the last argument of a [Source]. A fault is recorded in the record with that
// index, under a ticket which must differ from the one that the record has.
//
// The words are: the number of elements or groups; the index above the ticket; the shape but for its
// first dimension; and for each argument a value's bits, or else an array's offset and then a slice's
// length or any strides, all in elements.
func AppendWords(words []uint64, k *kernel.Kernel, call *Call, record int, ticket uint32) []uint64 {
	words = append(words, 1, uint64(record)<<32|uint64(ticket))
	count := len(words) - 2
	for d, n := range call.Shape {
		words[count] *= uint64(n)
		if d > 0 {
			words = append(words, uint64(n))
		}
	}
	params := k.Params()
	for i := range call.Args {
		arg := &call.Args[i]
		if !IsArray(&params[i], arg) {
			words = append(words, arg.Bits)
			continue
		}
		words = append(words, uint64(arg.DType.Count(arg.Offset)))
		if params[i].Role == kernel.Slice {
			words = append(words, uint64(arg.DType.Count(arg.Size)))
		}
		for _, stride := range arg.Strides {
			words = append(words, uint64(stride))
		}
	}
	return words
}

// FaultRecord is where a [Source] reports the first check that one of its items failed.
type FaultRecord struct {
	Ticket, _         uint32
	Kind, Index, Size int64
}

// Err describes the fault. Once it is in a [Fault] that has its kernel, accel adds the file and line.
func (r *FaultRecord) Err() error {
	return fault.Error{Code: fault.Code(r.Kind), Index: r.Index, Size: r.Size}
}
