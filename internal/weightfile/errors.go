package weightfile

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/accel/accel"
	"github.com/accel/accel/internal/core/apierror"
)

// About names the tensor in place of the operation that failed on it.
func About(name string, err error) error {
	if err == nil || errors.Is(err, accel.ErrBadFork) {
		return err
	}
	if inner, ok := err.(*accel.Error); ok { //nolint:errorlint // only the outermost is renamed
		err = inner.Err
	}
	return fmt.Errorf("tensor %.200q: %w", name, err)
}

// In names the file of an error, unless the path is empty.
func In(path string, err error) error {
	if err == nil || path == "" {
		return err
	}
	return fmt.Errorf("%s: %w", path, err)
}

// NoTensor is the error about a name that is not among so many.
func NoTensor(name string, count int) error {
	return apierror.Invalid("there is no tensor %.200q among the file's %d", name, count)
}

// CheckWithin requires a tensor to lie in the first size bytes of the data.
func (e Extent) CheckWithin(size int) error {
	if e.End > size {
		return apierror.Invalid("the file is cut short: it has %d of the tensor's %d bytes", max(size-e.Begin, 0), e.Size())
	}
	return nil
}

// lookalikes are how the files start that people are given in place of the weights that they want.
var lookalikes = []struct{ start, description string }{
	{"version ", "a Git LFS pointer; fetch the file with git lfs pull"},
	{"PK\x03\x04", "a zip archive, as torch.save writes; convert it with safetensors.torch.save_file"},
	{"\x80\x02", "a pickle, as torch.save once wrote; convert it with safetensors.torch.save_file"},
	{"GGUF", "a GGUF file; open it with package gguf"},
	{"\x1f\x8b", "compressed with gzip"},
	{"<", "a web page, perhaps from a download that failed"},
	{"{", "JSON, perhaps the index of a sharded model, which safetensors.Open takes under a name that ends in .json"},
}

// Lookalike says what a file seems to be from its first 8 bytes, or returns "".
func Lookalike(start []byte) string {
	for _, other := range lookalikes {
		if bytes.HasPrefix(start, []byte(other.start)) {
			return other.description
		}
	}
	return ""
}
