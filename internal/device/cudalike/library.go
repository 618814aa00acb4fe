package cudalike

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"unsafe"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/base/setting"
	"github.com/accel/accel/internal/device/dl"
)

// LibraryPath is the variable that lists folders to search before any other.
const LibraryPath = "ACCEL_LIBRARY_PATH"

// Toolkit is where a vendor's libraries may be installed.
type Toolkit struct {
	Variables []string // each may name its root
	Default   string   // its usual root on Linux
}

// The vendors' toolkits.
var (
	CUDAToolkit    = Toolkit{Variables: setting.CUDARoots, Default: "/usr/local/cuda"}
	ROCmToolkit    = Toolkit{Variables: setting.ROCmRoots, Default: "/opt/rocm"}
	NeuwareToolkit = Toolkit{Variables: setting.NeuwareRoots, Default: "/usr/local/neuware"}
)

// Roots returns the folders that the variables name, and then the usual one.
func (t Toolkit) Roots() []string { return append(t.named(), t.Default) }

func (t Toolkit) named() (roots []string) {
	for _, variable := range t.Variables {
		if root := strings.TrimSpace(os.Getenv(variable)); root != "" {
			roots = append(roots, root)
		}
	}
	return roots
}

// Files names one library on each system, the best version first.
type Files struct{ Linux, Windows []string }

// Open looks in the folders of [LibraryPath], then under the roots that the variables name, then where the system's
// loader does, and last under the usual root.
func (t Toolkit) Open(files Files, explain Explainer) (*Library, error) {
	names := map[string][]string{"linux": files.Linux, "windows": files.Windows}[runtime.GOOS]
	if len(names) == 0 {
		return nil, fmt.Errorf("no version of the library is known that would suit %s", runtime.GOOS)
	}
	under := func(roots ...string) []string {
		return existing(roots, "lib64", "lib", filepath.Join("bin", "x64"), "bin")
	}
	folders := slices.Concat(filepath.SplitList(os.Getenv(LibraryPath)), under(t.named()...))
	library, err := dl.Open(slices.Concat(existing(folders, names...), names, existing(under(t.Default), names...))...)
	if err != nil {
		return nil, err
	}
	return &Library{Library: library, explain: explain}, nil
}

// existing returns the absolute paths of those of the names that are in the folders.
func existing(folders []string, names ...string) (paths []string) {
	for _, folder := range folders {
		for _, name := range names {
			folder = strings.TrimSpace(folder)
			path, err := filepath.Abs(filepath.Join(folder, name))
			if _, absent := os.Stat(path); folder != "" && err == nil && absent == nil {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// Library is one whose functions return a status, which is 0 for success.
type Library struct {
	*dl.Library
	Missing []string // the functions that were asked for and that it lacks

	explain Explainer
}

// Explainer gives the meaning of a status that is not 0.
type Explainer func(l *Library, status int32) error

// ExplainBy is for a library with a function that turns a status into a string.
func ExplainBy(function string) Explainer {
	return func(l *Library, status int32) error {
		if f := l.Func(function); f.Address != 0 {
			return errors.New(dl.GoString(f.Quick(uintptr(status))))
		}
		return errors.New("an unknown status")
	}
}

// ExplainDriver is for a driver, whose functions put a status's name and meaning through a pointer. Kind returns the
// sentinel that applies, or nil.
func ExplainDriver(nameOf, meaningOf string, kind func(status int32) error) Explainer {
	return func(l *Library, status int32) error {
		var words []string
		for _, f := range []dl.Func{l.Func(nameOf), l.Func(meaningOf)} {
			var text uintptr
			if f.Address != 0 && int32(f.Call(uintptr(status), uintptr(unsafe.Pointer(&text)))) == 0 {
				words = append(words, dl.GoString(text))
			}
		}
		meaning := cmp.Or(strings.Join(slices.Compact(words), ", "), "an unknown status")
		if sentinel := kind(status); sentinel != nil {
			return fmt.Errorf("%w (%s)", sentinel, meaning)
		}
		return errors.New(meaning)
	}
}

// Function returns the first of the versions of a function that the library has.
func (l *Library) Function(names ...string) Function {
	for _, name := range names {
		if f := l.Func(name); f.Address != 0 {
			return Function{f, l}
		}
	}
	l.Missing = append(l.Missing, names[0])
	return Function{dl.Func{Name: names[0]}, l}
}

// CheckWhole fails if the library lacks a function that has been asked for.
func (l *Library) CheckWhole() error {
	if len(l.Missing) > 0 {
		return fmt.Errorf("%s has no %s, and may be too old", l.Name, strings.Join(l.Missing, " or "))
	}
	return nil
}

// Function is one of a [Library]. Calling one that is missing fails with [errors.ErrUnsupported]. It may be
// passed more arguments than it takes.
type Function struct {
	dl.Func
	library *Library
}

// Exists reports whether the function can be called.
func (f *Function) Exists() bool { return f.Address != 0 }

// Do calls the function.
//
//go:uintptrescapes
func (f *Function) Do(args ...uintptr) error { return f.DoQuick(args...) }

// DoQuick is Do with the rules of [dl.Func.Quick].
func (f *Function) DoQuick(args ...uintptr) error {
	if !f.Exists() {
		return fmt.Errorf("the library has no %s, and may be too old: %w", f.Name, errors.ErrUnsupported)
	}
	return f.Failure(int32(f.Quick(args...)))
}

// Failure returns the error for a status, or nil for 0.
func (f *Function) Failure(status int32) error {
	if status == 0 {
		return nil
	}
	return &driver.Error{Call: f.Name, Code: int(status), Err: f.library.explain(f.library, status)}
}

// Get is for a function whose first argument, which Get adds, is where to put a result of up to a word.
//
//go:uintptrescapes
func (f *Function) Get(args ...uintptr) (uintptr, error) {
	var pinner runtime.Pinner
	defer pinner.Unpin()
	result := new(uintptr)
	pinner.Pin(result)
	err := f.DoQuick(append([]uintptr{uintptr(unsafe.Pointer(result))}, args...)...)
	return *result, err
}

// Status returns the vendor's code in an error, or 0.
func Status(err error) int {
	if failed, ok := errors.AsType[*driver.Error](err); ok {
		return failed.Code
	}
	return 0
}

// Text returns what comes before the first zero byte.
func Text(bytes []byte) string {
	text, _, _ := strings.Cut(string(bytes), "\x00")
	return strings.TrimSpace(text)
}
