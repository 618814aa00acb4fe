package timeline

import (
	"fmt"
	"os"
)

// File is a sink that writes a Chrome trace as it goes. Go runs nothing when a program ends, so the file is
// whole after every flush.
type File struct {
	file   *os.File // nil once it has failed
	chrome Chrome
	size   int64 // without the tail
	room   int   // for entries
}

// CreateFile returns a sink that takes the first limit entries. What the file holds stays until there is one.
func CreateFile(path string, limit int) (*File, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		_ = file.Close()
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	return &File{file: file, room: limit}, nil
}

// Add implements [Sink].
func (f *File) Add(e *Entry) {
	f.room--
	switch {
	case f.room >= 0:
		f.chrome.Add(e)
	case f.room == -1:
		f.chrome.Note(e.Start, "The trace is full, and ends here")
	}
	if len(f.chrome.Text) > 1<<20 {
		f.Flush()
	}
}

// Flush implements [Sink]. A failure is printed, since no call of the program's is to blame.
func (f *File) Flush() {
	text := f.chrome.Text
	f.chrome.Text = text[:0]
	if len(text) == 0 || f.file == nil {
		return
	}
	var err error
	if f.size == 0 {
		text = append([]byte(ChromeHead), text...)
		err = f.file.Truncate(0)
	}
	if err == nil {
		_, err = f.file.WriteAt(append(text, ChromeTail...), f.size)
	}
	f.size += int64(len(text))
	if err != nil {
		fmt.Fprintln(os.Stderr, "accel: the trace is cut short:", err)
		_ = f.file.Close()
		f.file, f.room = nil, -1
	}
}
