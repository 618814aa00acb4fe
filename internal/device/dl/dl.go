// Package dl loads C libraries and calls them, without cgo. No other package imports purego, and a
// program that links this one is no longer a static binary.
package dl

import (
	"errors"
	"unsafe"

	"github.com/ebitengine/purego"
)

// Library is a shared library. It stays loaded until the process ends.
type Library struct {
	Name   string // as it was given to Open
	handle uintptr
}

// Open loads the first of the libraries that it can, by file name or by path. The error has the
// loader's words on each.
func Open(names ...string) (*Library, error) { return openFirst(names, false) }

// OpenGlobal is [Open] for a library whose own plugins expect to see its symbols.
func OpenGlobal(names ...string) (*Library, error) { return openFirst(names, true) }

func openFirst(names []string, global bool) (*Library, error) {
	defer KeepSignals()()
	failures := "no library is known on this system"
	for i, name := range names {
		handle, err := open(name, global)
		switch {
		case err == nil:
			return &Library{name, handle}, nil
		case i == 0:
			failures = err.Error()
		default:
			failures += "; " + err.Error()
		}
	}
	return nil, errors.New(failures)
}

// Process stands for the libraries that were preloaded or opened as global. It has no symbols but on Linux.
func Process() *Library { return &Library{Name: "the process"} }

// Symbol returns the address of a function or variable, or 0 if the library has none.
func (l *Library) Symbol(name string) uintptr { return symbol(l.handle, name) }

// Func looks a function up. One that is missing has the Address 0.
func (l *Library) Func(name string) Func { return Func{name, l.Symbol(name)} }

// Func is a C function whose arguments and result are integers or pointers. The upper bits of a
// result that is narrower than a word mean nothing.
type Func struct {
	Name    string
	Address uintptr
}

// Call calls the function. What an argument written as uintptr(unsafe.Pointer(p)) points to is moved to
// the heap and kept alive for the call.
//
//go:uintptrescapes
func (f Func) Call(args ...uintptr) uintptr { return f.Quick(args...) }

// Quick is Call with no allocation. The caller must keep what its arguments point to on the heap, and
// alive.
func (f Func) Quick(args ...uintptr) uintptr {
	// SyscallN only copies the slice, but is declared to keep it.
	hidden := unsafe.Slice((*uintptr)(Pointer(uintptr(unsafe.Pointer(unsafe.SliceData(args))))), len(args))
	result, _, _ := purego.SyscallN(f.Address, hidden...)
	return result
}

// Pointer returns an address that C gave.
func Pointer(address uintptr) unsafe.Pointer { return *(*unsafe.Pointer)(unsafe.Pointer(&address)) }

// CString returns a copy of s that ends with a zero byte.
func CString(s string) *byte { return &append([]byte(s), 0)[0] }

// GoString copies a C string, or returns "" for null.
func GoString(address uintptr) string {
	length := 0
	for address != 0 && *(*byte)(unsafe.Add(Pointer(address), length)) != 0 {
		length++
	}
	return string(unsafe.Slice((*byte)(Pointer(address)), length))
}
