// Package plural makes a regular English noun agree with its number.
package plural

import "fmt"

// Noun returns the noun as it follows count: with an s, unless count is 1 or -1.
func Noun(count int, noun string) string {
	if count == 1 || count == -1 {
		return noun
	}
	return noun + "s"
}

// Count returns the number and its noun, as in "1 block" and "2 blocks".
func Count(count int, noun string) string { return fmt.Sprint(count, " ", Noun(count, noun)) }
