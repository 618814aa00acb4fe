// Package gen is "accel gen": it has package frontend lower the kernels of a Go package, has
// package golang print them, and keeps the result in a file beside them.
//
// It imports nothing that it generates, so it builds when its output is missing
// or broken.
package gen

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/accel/accel/internal/base/atomicfile"
	"github.com/accel/accel/internal/compiler/emit/golang"
	"github.com/accel/accel/internal/compiler/frontend"
)

// OutputName is the file that is written beside the kernels.
const OutputName = "kernels_accel.go"

// Options are those of [Write] and [Generate].
type Options struct {
	NoLaunchers bool // for a package that accel itself imports, which gets the list AllKernels instead
	NoSites     bool // for the built-in kernels, whose files and lines would mean nothing to a user
}

// Write generates the kernels of the package in dir. After an error the
// previous output is as it was.
func Write(dir string, options Options) error {
	output := filepath.Join(dir, OutputName)
	previous, err := os.ReadFile(output)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if len(previous) > 0 && !bytes.HasPrefix(previous, []byte(golang.Header)) {
		return fmt.Errorf("%s was not written by accel gen; rename it", output)
	}
	source, err := Generate(dir, options)
	if err != nil || bytes.Equal(source, previous) {
		return err
	}
	return atomicfile.Write(output, func(w io.Writer) error {
		_, err := w.Write(source)
		return err
	})
}

// Check fails unless [Write] would leave the output as it is.
func Check(dir string, options Options) error {
	source, err := Generate(dir, options)
	if err != nil {
		return err
	}
	output := filepath.Join(dir, OutputName)
	previous, err := os.ReadFile(output)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if !bytes.Equal(source, bytes.ReplaceAll(previous, []byte("\r\n"), []byte("\n"))) { // as git may check it out on Windows
		return fmt.Errorf("%s does not match the kernels; run accel gen", output)
	}
	return nil
}

// Generate returns the source that defines the kernels of the package in dir.
func Generate(dir string, options Options) ([]byte, error) {
	lowered, err := frontend.Lower(dir, frontend.Output{File: OutputName, Names: golang.Names, NoSites: options.NoSites})
	if err != nil {
		return nil, err
	}
	if len(lowered.Families) == 0 {
		return nil, fmt.Errorf("no function in %s is marked //accel:elementwise or //accel:group, in the comment directly above it", dir)
	}
	return golang.Print(lowered, !options.NoLaunchers)
}
