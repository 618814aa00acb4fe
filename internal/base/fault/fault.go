// Package fault describes the checks that a kernel can fail, the same way for every compiler.
package fault

import "fmt"

// Kind is a kind of check. Generated files and devices' fault records have these numbers, so none may change.
type Kind uint8

// The kinds.
const (
	Index Kind = iota + 1
	Division
	Shift
	Slice // its size is one more than the greatest bound that is allowed
)

// Code is a check as compiled code reports it.
type Code uint64

// CodeOf takes the number of a site among those of its kernel, from 1, or 0 if it has none.
func CodeOf(kind Kind, site int) Code { return Code(site)<<8 | Code(kind) }

// Kind returns the kind of the check.
func (c Code) Kind() Kind { return Kind(c) }

// Site returns what [CodeOf] was given.
func (c Code) Site() int { return int(c >> 8) }

// Error is a failed check.
type Error struct {
	Code        Code
	Index, Size int64  // or a shift's count, and nothing
	Site        string // a file and a line, if they are known
}

func (e Error) Error() string {
	if e.Site == "" {
		return e.cause()
	}
	return e.Site + ": " + e.cause()
}

func (e Error) cause() string {
	switch e.Code.Kind() {
	case Division:
		return "integer divide by zero"
	case Shift:
		return fmt.Sprintf("negative shift amount %d", e.Index)
	case Slice:
		return fmt.Sprintf("slice bound %d is out of range; it must be from 0 to %d", e.Index, e.Size-1)
	}
	return fmt.Sprintf("index %d is out of range for size %d", e.Index, e.Size)
}
