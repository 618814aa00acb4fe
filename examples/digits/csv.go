package main

import (
	"encoding/csv"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxFileSize = 256 << 20 // room for about two million digits
	maxRowSize  = 256 << 10 // room for a spreadsheet's every column
)

// readCSV reads digits as spreadsheets and scripts save them: in UTF-8 or UTF-16, with any
// line ending and separator, and with titles, a header, comments and blank rows.
func readCSV(name string, r io.Reader) (digits, error) {
	limited := &io.LimitedReader{R: r, N: maxFileSize + 1}
	raw, err := io.ReadAll(transform.NewReader(limited, unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return digits{}, fmt.Errorf("%s: %w", name, err)
	}
	if limited.N == 0 {
		return digits{}, fmt.Errorf("%s is larger than the limit of %d MiB", name, maxFileSize>>20)
	}
	// Joined files have a byte-order mark in the middle, and old ones end with Ctrl-Z.
	text := strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n", "\ufeff", "", "\x1a", "").Replace(string(raw))

	var table table
	row := 0
	for line := range strings.SplitSeq(text, "\n") {
		row++
		if len(line) > maxRowSize {
			return digits{}, fmt.Errorf("%s:%d: the row is longer than the limit of %d KiB", name, row, maxRowSize>>10)
		}
		if err := table.addRow(splitCells(line)); err != nil {
			return digits{}, fmt.Errorf("%s:%d: %w", name, row, err)
		}
	}
	if table.len() == 0 {
		return digits{}, fmt.Errorf("%s has no digits; each row should have %d pixels and then the digit", name, pixels)
	}
	return table.digits, nil
}

// splitCells drops the empty cells at the end. A comma separates only where nothing else
// does, since it may be a decimal mark.
func splitCells(line string) []string {
	cells, most := strings.Fields(line), 0
	for _, separator := range "\t;|," {
		if count := strings.Count(line, string(separator)); count > most && most < pixels/2 {
			reader := csv.NewReader(strings.NewReader(line))
			reader.Comma, reader.LazyQuotes = separator, true
			cells, _ = reader.Read() // with lazy quotes, every line is a record
			most = count
		}
	}
	for i, cell := range cells {
		cells[i] = strings.Trim(strings.TrimSpace(cell), `"'`)
	}
	for len(cells) > 0 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	return cells
}
