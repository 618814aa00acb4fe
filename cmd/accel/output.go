package main

import (
	"cmp"
	"encoding/json"
	"io"
	"strings"

	"github.com/accel/accel/internal/base/printable"
)

// checkedWriter keeps the first error of its writes, so that a command need not check each line that it prints.
type checkedWriter struct {
	to  io.Writer
	err error
}

func (w *checkedWriter) Write(text []byte) (int, error) {
	n, err := w.to.Write(text)
	w.err = cmp.Or(w.err, err)
	return n, err
}

func printJSON[T any](w io.Writer, value T) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	_, err := io.WriteString(w, printable.JSON(text.String()))
	return err
}
