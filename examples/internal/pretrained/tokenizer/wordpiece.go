package tokenizer

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// wordPiece takes the longest token that starts a word, and goes on with the rest.
type wordPiece struct {
	vocabulary
	unknown     int32  // stands for a whole word that cannot be spelt
	prefix      string // marks a token that continues a word
	longestWord int    // in characters
}

func (m *wordPiece) appendWord(ids []int32, word string) []int32 {
	if utf8.RuneCountInString(word) > m.longestWord {
		return append(ids, m.unknown)
	}
	start := len(ids)
	for prefix := ""; word != ""; prefix = m.prefix {
		id, size := m.longestToken(prefix, word)
		if size == 0 {
			return append(ids[:start], m.unknown)
		}
		ids = append(ids, id)
		word = word[size:]
	}
	return ids
}

func (m *wordPiece) longestToken(prefix, word string) (id int32, size int) {
	for size = len(word); size > 0; size-- {
		if id, ok := m.ids[prefix+word[:size]]; ok {
			return id, size
		}
	}
	return 0, 0
}

func (m *wordPiece) text(id int32) string {
	text, continues := strings.CutPrefix(m.tokens[id], m.prefix)
	if continues || text == "" {
		return text
	}
	return " " + text
}

// bertNormalizer has the settings of tokenizer.json.
type bertNormalizer struct {
	CleanText          bool  `json:"clean_text"`
	HandleChineseChars bool  `json:"handle_chinese_chars"`
	StripAccents       *bool `json:"strip_accents"` // nil follows Lowercase
	Lowercase          bool
}

// ideographs are the characters that are each a word to BERT.
var ideographs = &unicode.RangeTable{
	R16: []unicode.Range16{{Lo: 0x3400, Hi: 0x4dbf, Stride: 1}, {Lo: 0x4e00, Hi: 0x9fff, Stride: 1}, {Lo: 0xf900, Hi: 0xfaff, Stride: 1}},
	R32: []unicode.Range32{
		{Lo: 0x20000, Hi: 0x2a6df, Stride: 1}, {Lo: 0x2a700, Hi: 0x2b81f, Stride: 1},
		{Lo: 0x2b920, Hi: 0x2ceaf, Stride: 1}, {Lo: 0x2f800, Hi: 0x2fa1f, Stride: 1},
	},
}

func (n bertNormalizer) normalize(text string) string {
	var spaced strings.Builder
	for _, r := range text {
		switch {
		case n.CleanText && isInvisible(r):
		case n.HandleChineseChars && unicode.Is(ideographs, r):
			spaced.WriteString(" " + string(r) + " ")
		default:
			spaced.WriteRune(r)
		}
	}
	text = spaced.String()
	if n.StripAccents == nil && n.Lowercase || n.StripAccents != nil && *n.StripAccents {
		text = strings.Map(dropAccent, norm.NFD.String(text))
	}
	if n.Lowercase {
		text = strings.ToLower(strings.ReplaceAll(text, "İ", "i\u0307")) // the one letter that becomes two
	}
	return text
}

func isInvisible(r rune) bool {
	return r == utf8.RuneError || unicode.In(r, unicode.Cc, unicode.Cf, unicode.Co) && !strings.ContainsRune("\t\n\r", r)
}

func dropAccent(r rune) rune {
	if unicode.Is(unicode.Mn, r) {
		return -1
	}
	return r
}
