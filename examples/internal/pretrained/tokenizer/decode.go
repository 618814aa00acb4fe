package tokenizer

import (
	"strings"
	"unicode/utf8"
)

// Decode returns the text of some tokens. Special tokens are spelt out, and an id that the vocabulary lacks gives nothing.
// WordPiece keeps no spacing, so each of its words comes after one space.
func (t *Tokenizer) Decode(ids []int32) string {
	var text strings.Builder
	decoder := t.NewDecoder()
	for _, id := range ids {
		text.WriteString(decoder.Next(id))
	}
	return text.String() + decoder.Flush()
}

// A Decoder is [Tokenizer.Decode] for a sequence that comes a token at a time. It belongs to one goroutine.
type Decoder struct {
	tokenizer *Tokenizer
	held      string // the first bytes of a character
}

// NewDecoder starts a sequence.
func (t *Tokenizer) NewDecoder() *Decoder { return &Decoder{tokenizer: t} }

// Next returns the characters that a token completes, which may be none. Bytes that cannot be UTF-8 become U+FFFD.
func (d *Decoder) Next(id int32) string {
	text, added := d.tokenizer.added.texts[id]
	if !added {
		text = d.tokenizer.model.text(id)
	}
	text = d.held + text
	whole := 0
	for utf8.FullRuneInString(text[whole:]) {
		_, size := utf8.DecodeRuneInString(text[whole:])
		whole += size
	}
	d.held = text[whole:]
	return strings.ToValidUTF8(text[:whole], "\ufffd")
}

// Flush ends the sequence. It returns U+FFFD if the last character is incomplete, and otherwise nothing.
func (d *Decoder) Flush() string {
	rest := d.held
	d.held = ""
	return strings.ToValidUTF8(rest, "\ufffd")
}
