package kernel

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/base/composed"
)

// Role says how a parameter takes its argument.
type Role uint8

// The roles.
const (
	Uniform Role = iota // one value for the whole launch
	Element             // one element of a strided array, or a value
	Slice               // a whole contiguous array
)

// Param describes one argument of a launch.
type Param struct {
	Name        string
	DType       dtype.DType
	Role        Role
	Read, Write bool
}

// Kernel is a launchable kernel with its type parameters fixed. It is immutable.
type Kernel struct {
	id        int
	name      string
	types     []dtype.DType
	groupSize int
	rank      int
	params    []Param
	loop      func(*Frame)
	body      string
	recipe    composed.Recipe // in place of a body
	native    *Native
}

// MaxArgs is the most arguments that a kernel has.
const MaxArgs = 32

var defined atomic.Int64

func newID() int { return int(defined.Add(1) - 1) }

// DefineV1 is [DefineV2] for the files that the first release generated.
func DefineV1(description string, loop func(*Frame)) *Kernel { return DefineV2(description, loop) }

// DefineV2 is the entry point of generated files, and is for them alone. The
// form of description is private; DefineV2 panics if it is damaged.
func DefineV2(description string, loop func(*Frame)) *Kernel {
	signature, body, _ := strings.Cut(description, "\n")
	k, err := parse(signature)
	if err != nil {
		panic(fmt.Sprintf("kernel: a generated file is damaged (run accel gen again): %v in %q", err, signature))
	}
	k.id, k.loop, k.body = newID(), loop, body
	return k
}

// parse reads "NAME GROUPSIZE TYPE...;PARAM DTYPE ROLE ACCESS;...". A uniform that is a dimension of the launch has the
// access "d".
func parse(description string) (*Kernel, error) {
	parts := strings.Split(description, ";")
	head := strings.Fields(parts[0])
	if len(head) < 2 {
		return nil, fmt.Errorf("short heading %q", parts[0])
	}
	groupSize, err := strconv.Atoi(head[1])
	switch {
	case err != nil || groupSize < 0:
		return nil, fmt.Errorf("bad group size %q", head[1])
	case len(parts)-1 > MaxArgs:
		return nil, fmt.Errorf("%d parameters, where the limit is %d", len(parts)-1, MaxArgs)
	}
	k := &Kernel{name: head[0], groupSize: groupSize}
	for _, name := range head[2:] {
		d, err := dtype.Parse(name)
		if err != nil {
			return nil, err
		}
		k.types = append(k.types, d)
	}
	for _, part := range parts[1:] {
		p, err := parseParam(part)
		if err != nil {
			return nil, err
		}
		k.params = append(k.params, p)
		if strings.HasSuffix(part, " d") {
			k.rank++
		}
	}
	if k.rank == 1 || k.rank > 3 || 2*k.rank-1 > len(k.params) {
		return nil, fmt.Errorf("an index of %d dimensions, in %d parameters", k.rank, len(k.params))
	}
	return k, nil
}

func parseParam(text string) (Param, error) {
	fields := strings.Fields(text)
	if len(fields) != 4 {
		return Param{}, fmt.Errorf("bad parameter %q", text)
	}
	role := slices.Index([]string{Uniform: "uniform", Element: "element", Slice: "slice"}, fields[2])
	if role < 0 {
		return Param{}, fmt.Errorf("unknown role %q", fields[2])
	}
	d, err := dtype.Parse(fields[1])
	return Param{
		Name: fields[0], DType: d, Role: Role(role),
		Read: strings.Contains(fields[3], "r"), Write: strings.Contains(fields[3], "w"),
	}, err
}

// ID returns a small number that no other kernel in this process has.
func (k *Kernel) ID() int { return k.id }

// Name returns the name of the Go function.
func (k *Kernel) Name() string { return k.name }

// String returns the name with its type arguments, such as "Add[f32]".
func (k *Kernel) String() string {
	if len(k.types) == 0 {
		return k.name
	}
	return k.name + strings.ReplaceAll(fmt.Sprintf("%v", k.types), " ", ", ")
}

// GroupSize returns the items in a group, or 0 for an elementwise kernel.
func (k *Kernel) GroupSize() int { return k.groupSize }

// Rank returns the dimensions that a launch must have if the kernel takes an [Index2] or an [Index3], and otherwise 0.
// Such a kernel's last 2·Rank-1 Params describe the shape. The launch supplies those itself.
func (k *Kernel) Rank() int { return k.rank }

// Params describes the launch's arguments: the function's results and then its
// parameters, without a [Group] or an index. A struct or an array has one for each number
// in it, and a [Random] one for its key. The caller must not change it.
func (k *Kernel) Params() []Param { return k.params }

// Body returns a generated kernel's code, in the private form that driver.Generate reads.
func (k *Kernel) Body() string {
	if k.recipe != nil {
		return k.recipe.Body()
	}
	return k.body
}

// Native returns the code of a kernel that [NewNative] made, or nil. The caller must not
// change it.
func (k *Kernel) Native() *Native { return k.native }

// Run runs the portable CPU loop on the calling goroutine, and panics if the
// kernel faults. It is for backends, which must pass memory that matches Params.
// A native kernel has no such loop.
func (k *Kernel) Run(f *Frame) { k.loop(f) }

// Family holds the instances of a kernel that has type parameters.
type Family []*Kernel

// For returns the instance with the given type arguments, or nil.
func (f Family) For(types ...dtype.DType) *Kernel {
	for _, k := range f {
		if slices.Equal(k.types, types) {
			return k
		}
	}
	return nil
}
