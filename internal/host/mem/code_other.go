//go:build !darwin || !arm64

package mem

import "errors"

// placeCode gives code pages of its own, which are first writable and then executable.
func placeCode(text []byte) ([]byte, error) {
	pages, err := mapPages(len(text), true)
	if err != nil {
		return nil, err
	}
	copy(pages, text)
	err = makeExecutable(pages)
	if err == nil {
		err = flushInstructions(pages)
	}
	if err != nil {
		return nil, errors.Join(err, unmapPages(pages))
	}
	return pages, nil
}

func releaseCode(pages []byte) error { return unmapPages(pages) }
