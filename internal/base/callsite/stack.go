package callsite

import (
	"runtime"
	"slices"
	"sync"
	"unsafe"
)

// Stack is the calls that led into the library. Equal stacks are one value, so a pointer
// to it can be a key.
type Stack struct {
	counters []uintptr
	depth    int

	resolve sync.Once
	frames  []runtime.Frame
}

// libraryDepth is room for the library's own frames, which do not count towards a depth.
const libraryDepth = 24

// Stacks captures stacks, and keeps one of each. The zero value is ready for use.
type Stacks struct {
	mu    sync.Mutex
	known map[string]*Stack
}

// maxKnown bounds the table, which recursion could fill without end.
const maxKnown = 1 << 16

// Capture returns the caller's stack, of which Frames gives up to depth. It allocates
// only for one that it has not seen, or for a depth above 64.
func (t *Stacks) Capture(depth int) *Stack {
	var usual [64 + libraryDepth + 1]uintptr
	counters := slices.Grow(usual[:0], depth+libraryDepth+1)[:depth+libraryDepth+1]
	counters[0] = uintptr(depth)
	counters = counters[:1+runtime.Callers(2, counters[1:])]
	key := unsafe.Slice((*byte)(unsafe.Pointer(&counters[0])), len(counters)*int(unsafe.Sizeof(counters[0])))

	t.mu.Lock()
	defer t.mu.Unlock()
	s := t.known[string(key)]
	if s == nil {
		if t.known == nil || len(t.known) == maxKnown {
			t.known = map[string]*Stack{}
		}
		s = &Stack{counters: append([]uintptr(nil), counters[1:]...), depth: depth}
		t.known[string(key)] = s
	}
	return s
}

// Frames returns the calls, innermost first, from the program's call into the library. The
// slice is shared. It is nil for a nil stack.
func (s *Stack) Frames() []runtime.Frame {
	if s == nil {
		return nil
	}
	s.resolve.Do(func() {
		frames := runtime.CallersFrames(s.counters)
		for more := true; more && len(s.frames) < s.depth; {
			var frame runtime.Frame
			frame, more = frames.Next()
			if frame.File != "" && (len(s.frames) > 0 || !inLibrary(&frame)) && frame.Function != "runtime.goexit" {
				s.frames = append(s.frames, frame)
			}
		}
	})
	return s.frames
}

// Site returns what [Find] would have.
func (s *Stack) Site() string {
	if frames := s.Frames(); len(frames) > 0 {
		return describe(&frames[0])
	}
	return ""
}
