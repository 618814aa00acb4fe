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
	const few = 8
	accesses := make([]hazard.Access, 0, len(uses))
	arguments := make([]int, 0, few) // of each access
	for i, use := range uses {
		if err := s.checkUse(use); err != nil {
			return nil, fmt.Errorf("argument %d: %w", i, err)
		}
		if b := use.Buffer; b.size > 0 {
			accesses = append(accesses, b.access(0, b.size, accessMode(use.Reads, use.Writes)))
			arguments = append(arguments, i)
		}
	}
	room := slices.Grow(make([]int, 0, few), len(accesses))
	if i, j, found := hazard.FindConflict(accesses, func(access int) int { return access }, room); found {
		return nil, fmt.Errorf("argument %d: %w: with argument %d", arguments[max(i, j)], ErrOverlap, arguments[min(i, j)])
	}
	return accesses, nil
}

func (s *Stream) checkUse(arg Use) error {
	b := arg.Buffer
	switch err := b.check(); {
	case err != nil:
		return err
	case !arg.Reads && !arg.Writes:
		return invalid("it is neither read nor written")
	case !s.reaches(b):
		return invalid("the buffer belongs to %s", b.Device())
	}
	return nil
}
