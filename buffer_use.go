package accel

import (
	"fmt"
	"slices"

	"github.com/accel/accel/internal/core/hazard"
)

// Use is a buffer that the host or another library touches, and how. One that is written and not read counts as overwritten.
type Use struct {
	Buffer        *Buffer
	Reads, Writes bool
}

func accessMode(reads, writes bool) (mode hazard.Mode) {
	if reads {
		mode |= hazard.Read
	}
	if writes {
		mode |= hazard.Write
	}
	return mode
}

func (s *Stream) accessesOf(uses []Use) ([]hazard.Access, error) {
	accesses := make([]hazard.Access, 0, len(uses))
	for i, use := range uses {
		if err := s.checkUse(use, uses[:i]); err != nil {
			return nil, fmt.Errorf("argument %d: %w", i, err)
		}
		if b := use.Buffer; b.size > 0 {
			accesses = append(accesses, b.access(0, b.size, accessMode(use.Reads, use.Writes)))
		}
	}
	return accesses, nil
}

func (s *Stream) checkUse(arg Use, earlier []Use) error {
	b := arg.Buffer
	switch err := b.check(); {
	case err != nil:
		return err
	case !arg.Reads && !arg.Writes:
		return invalid("it is neither read nor written")
	case !s.reaches(b):
		return invalid("the buffer belongs to %s", b.Device())
	}
	conflicts := func(other Use) bool {
		o := other.Buffer
		return (arg.Writes || other.Writes) && o.storage == b.storage && max(o.offset, b.offset) < min(o.offset+o.size, b.offset+b.size)
	}
	if i := slices.IndexFunc(earlier, conflicts); i >= 0 {
		return fmt.Errorf("%w: with argument %d", ErrOverlap, i)
	}
	return nil
}
