package kernel

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Dialect is a kind of C that a device compiles.
type Dialect string

// The dialects.
const (
	OpenCLC Dialect = "OpenCL C"
	CUDAC   Dialect = "CUDA C" // which HIP compiles too
	BANGC   Dialect = "BANG C"
	HostC   Dialect = "host C"
	PlainC  Dialect = "plain C" // for a plugin whose device has an ordinary C compiler
)

// Native is a kernel written for one kind of device. docs/kernels.md gives the signature that its
// entry point must have in each dialect.
type Native struct {
	Dialect Dialect
	Entry   string // the function's name

	// Exactly one of these: source to compile with Flags, or what the dialect's compiler made of it.
	Source string
	Flags  []string
	Binary []byte

	// GroupSize is the items in a group. A launch's shape is the number of groups.
	GroupSize int

	// Params are each a [Slice] or a [Uniform]. Streams are ordered by their Read and Write, which
	// nothing can check, as nothing checks the kernel's indices.
	Params []Param
}

// NewNative returns a kernel that runs on the devices of its dialect, and is compiled at its first
// launch or when it is loaded. It copies n. Make each kernel once: devices keep what they load.
func NewNative(n Native) (*Kernel, error) {
	if err := n.check(); err != nil {
		return nil, fmt.Errorf("native kernel %q: %w", n.Entry, err)
	}
	n.Flags = slices.Clone(n.Flags)
	n.Binary = slices.Clone(n.Binary)
	n.Params = slices.Clone(n.Params)
	return &Kernel{id: newID(), name: n.Entry, groupSize: n.GroupSize, params: n.Params, native: &n}, nil
}

func (n *Native) check() error {
	const identifier = "_0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	switch {
	case !slices.Contains([]Dialect{OpenCLC, CUDAC, BANGC, HostC, PlainC}, n.Dialect):
		return fmt.Errorf("the dialect %q is not %s, %s, %s, %s or %s", n.Dialect, OpenCLC, CUDAC, BANGC, HostC, PlainC)
	case n.Entry == "" || strings.Trim(n.Entry, identifier) != "":
		return errors.New("the entry must be the name of a C function")
	case (n.Source == "") == (len(n.Binary) == 0):
		return errors.New("it needs either Source or Binary")
	case n.GroupSize < 1:
		return fmt.Errorf("the group size %d is not positive", n.GroupSize)
	case len(n.Params) < 1 || len(n.Params) > MaxArgs:
		return fmt.Errorf("it has %d parameters, and must have from 1 to %d", len(n.Params), MaxArgs)
	}
	for i, p := range n.Params {
		switch {
		case !p.DType.Valid():
			return fmt.Errorf("parameter %d (%s) has no element type", i, p.Name)
		case p.Role == Slice && !p.Read && !p.Write:
			return fmt.Errorf("parameter %d (%s) must declare Read, Write or both", i, p.Name)
		case p.Role != Slice && (p.Role != Uniform || p.Write):
			return fmt.Errorf("parameter %d (%s) must be a Slice, or a Uniform that is not written", i, p.Name)
		}
	}
	return nil
}
