// Package callsite finds where a program called into accel.
package callsite

import (
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
)

const module = "github.com/accel/accel"

var libraryPrefixes = []string{module + ".", module + "/tensor.", module + "/optim.", module + "/internal/", "runtime."}

// Find returns the innermost caller outside the library as "dir/file.go:line",
// or "" if there is none. It costs about a microsecond.
func Find() string {
	var counters [32]uintptr
	frames := runtime.CallersFrames(counters[:runtime.Callers(2, counters[:])])
	for more := true; more; {
		var frame runtime.Frame
		if frame, more = frames.Next(); frame.File != "" && !inLibrary(&frame) {
			return filepath.Base(filepath.Dir(frame.File)) + "/" + filepath.Base(frame.File) + ":" + strconv.Itoa(frame.Line)
		}
	}
	return ""
}

func inLibrary(frame *runtime.Frame) bool {
	for _, prefix := range libraryPrefixes {
		if strings.HasPrefix(frame.Function, prefix) {
			return !strings.HasSuffix(frame.File, "_test.go")
		}
	}
	return false
}

// Goroutine returns text that tells the calling goroutine from every other.
func Goroutine() string {
	var trace [64]byte
	heading, _, _ := strings.Cut(string(trace[:runtime.Stack(trace[:], false)]), " [")
	return heading
}
