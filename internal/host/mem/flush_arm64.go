//go:build !darwin && !windows

package mem

// flushInstructions makes every core's instruction cache agree with what has been written to some pages.
func flushInstructions(pages []byte) error {
	const word = 4
	lines, begin := cacheType(), uintptr(address(pages))
	end := begin + uintptr(len(pages))
	cleanData(begin, end, word<<(lines>>16&15))
	invalidateInstructions(begin, end, word<<(lines&15))
	return nil
}

// cacheType returns CTR_EL0, which has the logarithms of the words in the caches' shortest lines.
func cacheType() uint64

// These take a range that is not empty and starts at a line. They return once every core has seen their effect.
func cleanData(begin, end, line uintptr)
func invalidateInstructions(begin, end, line uintptr)
