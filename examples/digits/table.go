package main

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// table turns rows of cells into digits.
type table struct {
	digits
	header  []string
	columns []int // of the pixels in order and then of the digit, if the header tells
}

func (t *table) addRow(cells []string) error {
	switch {
	case len(cells) == 0 || slices.Equal(cells, t.header) || isComment(cells) && !isHeader(cells):
		return nil
	case t.len() == 0 && isTitle(cells):
		return nil
	case t.len() == 0 && isHeader(cells):
		cells[0] = strings.TrimLeft(cells[0], "# ") // as NumPy writes a header
		if columns := findColumns(cells); columns != nil {
			t.header, t.columns = cells, columns
		}
		return nil
	}

	columns := t.columns
	if columns == nil {
		margin := max(min(slices.IndexFunc(cells, func(cell string) bool { return cell != "" }), len(cells)-pixels-1), 0)
		columns = count(margin, pixels+1)
	}
	if needed := slices.Max(columns) + 1; len(cells) < needed || len(cells) > max(needed, len(t.header)) {
		return fmt.Errorf("the row has %d values, and needs %d: %d pixels and the digit", len(cells), max(needed, len(t.header)), pixels)
	}
	image := make([]float32, pixels)
	for i, column := range columns[:pixels] {
		x, ok := number(cells[column])
		if !ok || x < 0 || x > brightest {
			return fmt.Errorf("column %d is %.20q, and a pixel is a number from 0 to %d", column+1, cells[column], brightest)
		}
		image[i] = float32(x)
	}
	column := columns[pixels]
	label, ok := number(cells[column])
	if !ok || label < 0 || label >= classes || label != math.Trunc(label) {
		return fmt.Errorf("column %d is %.20q, and the digit must be from 0 to %d", column+1, cells[column], classes-1)
	}
	t.add(image, int64(label))
	return nil
}

var spreadsheetError = regexp.MustCompile(`^#(N/A|[A-Z/0]+[!?])$`)

func isComment(cells []string) bool {
	return strings.HasPrefix(cells[0], "#") && !spreadsheetError.MatchString(cells[0])
}

// isTitle is for a short row that is not just numbers, unless it is one.
func isTitle(cells []string) bool {
	filled := slices.DeleteFunc(slices.Clone(cells), func(cell string) bool { return cell == "" })
	return len(filled) == 1 || len(filled) < pixels/2 && slices.ContainsFunc(filled, func(cell string) bool {
		_, ok := number(cell)
		return !ok
	})
}

// isHeader is for a row with a name for each pixel. Those may be whole numbers, as in pandas, but
// no image has so many different ones.
func isHeader(cells []string) bool {
	names := map[string]bool{}
	for _, cell := range cells {
		if x, ok := number(cell); ok {
			cell = fmt.Sprint(math.Trunc(x))
		}
		names[cell] = true
	}
	return len(names) >= pixels
}

var numerals = regexp.MustCompile(`[0-9]+`)

// findColumns reads a header. The pixels are the first columns whose names differ only in their
// numbers, in the order of those; the digit is the column named for it, or else the last.
// It returns nil for a row that does not tell.
func findColumns(header []string) []int {
	label := slices.IndexFunc(header, func(name string) bool {
		return slices.Contains([]string{"label", "target", "class", "digit", "y"}, strings.ToLower(name))
	})
	alike, patterns := map[string][]int{}, []string{}
	for column, name := range header {
		pattern := numerals.ReplaceAllString(strings.ToLower(name), "0")
		alike[pattern] = append(alike[pattern], column)
		if len(alike[pattern]) == pixels {
			patterns = append(patterns, pattern)
		}
	}
	for _, pattern := range patterns {
		columns := alike[pattern]
		slices.SortStableFunc(columns, func(a, b int) int { return slices.Compare(numbersIn(header[a]), numbersIn(header[b])) })
		switch {
		case len(columns) == pixels && label >= 0:
			return append(columns, label)
		case len(columns) == pixels && len(header) == pixels+1:
			return append(columns, slices.IndexFunc(count(0, len(header)), func(c int) bool { return !slices.Contains(columns, c) }))
		case len(columns) == pixels+1 && label < 0:
			return columns
		}
	}
	if len(header) != pixels+1 {
		return nil
	}
	if label < 0 {
		label = pixels
	}
	return append(slices.Delete(count(0, pixels+1), label, label+1), label)
}

func numbersIn(name string) (numbers []float64) {
	for _, numeral := range numerals.FindAllString(name, -1) {
		x, _ := number(numeral)
		numbers = append(numbers, x)
	}
	return numbers
}

func count(from, n int) []int {
	numbers := make([]int, n)
	for i := range numbers {
		numbers[i] = from + i
	}
	return numbers
}

func number(cell string) (float64, bool) {
	x, err := strconv.ParseFloat(strings.Replace(cell, ",", ".", 1), 64)
	return x, err == nil && !math.IsNaN(x)
}
