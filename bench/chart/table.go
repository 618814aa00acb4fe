package main

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A result is accel's speed at some work, divided by its peer's.
type result struct {
	Work  string
	Ratio float64
}

var tablePattern = regexp.MustCompile(`(?m)(^\|.*\|\n){3,}`)

// readResults reads the first table under a heading. Its first column names the work, and another has the title
// "Speed ratio" or "Time ratio".
func readResults(page, heading string) ([]result, error) {
	_, section, _ := strings.Cut(page, "\n## "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n## ")
	rows := slices.Collect(strings.Lines(tablePattern.FindString(section)))
	if len(rows) == 0 {
		return nil, fmt.Errorf("the page has no table under the heading %q", heading)
	}
	titles := cells(rows[0])
	column := slices.IndexFunc(titles, func(title string) bool { return title == "Speed ratio" || title == "Time ratio" })
	if column < 0 {
		return nil, fmt.Errorf("the table under %q has no column of ratios", heading)
	}

	var results []result
	for _, line := range rows[2:] {
		row := cells(line)
		if len(row) != len(titles) {
			return nil, fmt.Errorf("the row %q has %d cells, and its table %d", row[0], len(row), len(titles))
		}
		ratio, err := strconv.ParseFloat(row[column], 64)
		if err != nil {
			return nil, fmt.Errorf("the ratio of %q: %w", row[0], err)
		}
		if titles[column] == "Time ratio" {
			ratio = 1 / ratio
		}
		results = append(results, result{row[0], ratio})
	}
	return results, nil
}

// cells returns those of a table's row, without their emphasis.
func cells(row string) []string {
	texts := strings.Split(strings.Trim(row, "|\n"), "|")
	for i, text := range texts {
		texts[i] = strings.Trim(text, " *")
	}
	return texts
}
