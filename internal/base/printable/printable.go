// Package printable escapes what a terminal would act on, or what would reorder the text around it.
package printable

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
)

// Line returns text with Go's escapes in place of all that is not graphic, line ends and tabs included.
func Line(text string) string { return escape(text, "", goEscape) }

// JSON returns JSON text that decodes to the same value, with \u escapes for what is not graphic in its strings.
func JSON(text string) string { return escape(text, "\n\r\t", jsonEscape) }

// Writer is [Line] for whole texts, whose newlines and tabs it keeps. Each write must hold whole characters.
type Writer struct{ To io.Writer }

func (w Writer) Write(text []byte) (int, error) {
	if _, err := io.WriteString(w.To, escape(string(text), "\n\t", goEscape)); err != nil {
		return 0, err
	}
	return len(text), nil
}

func escape(text, kept string, spell func(rune) string) string {
	var safe strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) || strings.ContainsRune(kept, r) {
			safe.WriteRune(r)
		} else {
			safe.WriteString(spell(r))
		}
	}
	return safe.String()
}

func goEscape(r rune) string { return strings.Trim(strconv.QuoteRuneToASCII(r), "'") }

func jsonEscape(r rune) (escaped string) {
	for _, unit := range utf16.AppendRune(nil, r) {
		escaped += fmt.Sprintf(`\u%04x`, unit)
	}
	return escaped
}
