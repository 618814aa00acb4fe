package mem

import "errors"

// Code is machine code in pages of its own. Its owner must call Release exactly once.
type Code struct{ pages []byte }

// MapCode copies text to pages that can then be run, and no longer written. It fails where the system refuses such pages.
func MapCode(text []byte) (Code, error) {
	pages, err := mapPages(len(text), true)
	if err != nil {
		return Code{}, err
	}
	copy(pages, text)
	if err := makeExecutable(pages); err != nil {
		return Code{}, errors.Join(err, unmapPages(pages))
	}
	return Code{pages}, nil
}

// Address returns that of the first instruction.
func (c Code) Address() uintptr { return uintptr(address(c.pages)) }

// Release gives the pages back to the system.
func (c Code) Release() error { return unmapPages(c.pages) }
