package launch

import "bytes"

// maxLine is how much of a line is held back before it is passed on unfinished.
const maxLine = 64 << 10

// lines is a writer that passes on whole lines. A carriage return ends one too, so that progress bars move.
type lines struct {
	each    func(line []byte)
	pending []byte
	lost    error // why each could not pass a line on
}

func (l *lines) Write(data []byte) (int, error) {
	l.pending = append(l.pending, data...)
	for {
		end := bytes.IndexAny(l.pending, "\r\n") + 1
		if end == 0 {
			break
		}
		if bytes.HasPrefix(l.pending[end-1:], []byte("\r\n")) {
			end++
		}
		l.each(l.pending[:end])
		l.pending = l.pending[end:]
	}
	if len(l.pending) > maxLine {
		l.flush()
	}
	return len(data), nil
}

func (l *lines) flush() {
	if len(l.pending) > 0 {
		l.each(l.pending)
		l.pending = nil
	}
}
