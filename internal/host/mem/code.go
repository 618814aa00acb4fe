package mem

// Code is machine code that has been made ready to run. Its owner must call Release exactly once.
type Code struct{ text []byte }

// MapCode copies text to memory that can then be run, and no longer written, at a multiple of 64. It fails where the
// system refuses such memory. On arm64, a core must run an ISB before it enters the code.
func MapCode(text []byte) (Code, error) {
	placed, err := placeCode(text)
	return Code{placed}, err
}

// Address returns that of the first instruction.
func (c Code) Address() uintptr { return uintptr(address(c.text)) }

// Release gives the memory back.
func (c Code) Release() error { return releaseCode(c.text) }
