// Package callsite finds where a program called into accel.
package callsite

import (
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
)

// root is the module's directory as stack traces have it, with a final slash. Files tell
// the library from its caller; functions do not, since an inlined closure takes the
// caller's package.
var root = func() string {
	_, file, _, _ := runtime.Caller(0)
	return strings.TrimSuffix(file, "internal/base/callsite/callsite.go")
}()

// Find returns the innermost caller outside the library as "dir/file.go:line",
// or "" if there is none. It costs about a microsecond.
func Find() string {
	var counters [32]uintptr
	frames := runtime.CallersFrames(counters[:runtime.Callers(2, counters[:])])
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		if frame.File != "" && !inLibrary(&frame) {
			return describe(&frame)
		}
	}
	return ""
}

func describe(frame *runtime.Frame) string {
	return filepath.Base(filepath.Dir(frame.File)) + "/" + filepath.Base(frame.File) + ":" + strconv.Itoa(frame.Line)
}

func inLibrary(frame *runtime.Frame) bool {
	if strings.HasSuffix(frame.File, "/kernels_accel.go") { // a generated launch function
		return true
	}
	file, inModule := strings.CutPrefix(frame.File, root)
	if !inModule || strings.HasSuffix(file, "_test.go") {
		return strings.HasPrefix(frame.Function, "runtime.")
	}
	dir, _, nested := strings.Cut(file, "/")
	return !nested || slices.Contains([]string{"comm", "internal", "op", "optim", "safetensors", "tensor"}, dir)
}

// Goroutine returns text that tells the calling goroutine from every other.
func Goroutine() string {
	var trace [64]byte
	heading, _, _ := strings.Cut(string(trace[:runtime.Stack(trace[:], false)]), " [")
	return heading
}
