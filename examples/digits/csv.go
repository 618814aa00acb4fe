package main

import (
	"encoding/csv"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxFileSize is room for about two million digits.
const maxFileSize = 256 << 20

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

	table := table{labelColumn: pixels}
	for i, line := range strings.Split(text, "\n") {
		if err := table.addRow(splitCells(line)); err != nil {
			return digits{}, fmt.Errorf("%s:%d: %w", name, i+1, err)
		}
	}
	if table.len() == 0 {
		return digits{}, fmt.Errorf("%s has no digits; each row should have %d pixels and then the digit", name, pixels)
	}
	return table.digits, nil
}

// splitCells drops the empty cells at both ends. A comma separates only where nothing else
// does, since it may be a decimal mark.
func splitCells(line string) []string {
	if strings.HasPrefix(strings.TrimSpace(line), "#") {
		return nil
	}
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
	for len(cells) > pixels+1 && cells[0] == "" {
		cells = cells[1:]
	}
	return cells
}

type table struct {
	digits
	header      []string
	labelColumn int
}

func (t *table) addRow(cells []string) error {
	switch {
	case len(cells) == 0 || slices.Equal(cells, t.header):
		return nil
	case t.len() == 0 && isHeading(cells):
		if len(cells) == pixels+1 {
			t.setHeader(cells)
		}
		return nil
	case len(cells) != pixels+1:
		return fmt.Errorf("the row has %d values, and needs %d: %d pixels and the digit", len(cells), pixels+1, pixels)
	}
	var image []float32
	var label int64
	for column, cell := range cells {
		x, ok := number(cell)
		switch {
		case column != t.labelColumn && ok && x >= 0 && x <= brightest:
			image = append(image, float32(x))
		case column != t.labelColumn:
			return fmt.Errorf("column %d is %.20q, and a pixel is a number from 0 to %d", column+1, cell, brightest)
		case ok && x >= 0 && x < classes && x == math.Trunc(x):
			label = int64(x)
		default:
			return fmt.Errorf("column %d is %.20q, and the digit must be from 0 to %d", column+1, cell, classes-1)
		}
	}
	t.add(image, label)
	return nil
}

// setHeader takes the digit from the column that is named for it, wherever that is.
func (t *table) setHeader(cells []string) {
	t.header = cells
	for column, name := range cells {
		if slices.Contains([]string{"label", "target", "class", "digit", "y"}, strings.ToLower(name)) {
			t.labelColumn = column
		}
	}
}

// isHeading tells a title or a header from a row of data, even a bad one. Columns may be
// named by counting, as pandas does.
func isHeading(cells []string) bool {
	numbers, counting := 0, 0
	first, _ := number(cells[0])
	for i, cell := range cells {
		if x, ok := number(cell); ok {
			if numbers++; x == first+float64(i) {
				counting++
			}
		}
	}
	return 2*numbers <= len(cells) || counting >= pixels
}

func number(cell string) (float64, bool) {
	x, err := strconv.ParseFloat(strings.Replace(cell, ",", ".", 1), 64)
	return x, err == nil
}
