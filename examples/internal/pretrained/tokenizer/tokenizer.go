// Package tokenizer turns text into a model's tokens and back, as Hugging Face's tokenizers library does. It has BERT's WordPiece,
// and byte-level BPE as in GPT-2, SmolLM2, Qwen2 and Llama 3.
package tokenizer

import (
	"regexp"
	"slices"
	"strings"
)

// A Tokenizer never changes, so any number of goroutines may use it.
//
// Text is cut at its added tokens. What lies between them is normalised and split into words, and the model splits each word.
type Tokenizer struct {
	added, plain  addedTokens // with and without the special ones
	normalize     func(string) string
	splitters     []splitter
	model         model
	before, after []int32 // what the model expects around a sequence
}

type model interface {
	// appendWord appends the tokens of a word to ids.
	appendWord(ids []int32, word string) []int32
	// id looks up a token as the vocabulary spells it.
	id(token string) (int32, bool)
	// text returns a token's bytes, or "" if there is no such token.
	text(id int32) string
}

// Encode returns the tokens of a text in which special tokens, such as "<|im_start|>", are spelt out. Each run of bytes that is
// not UTF-8 counts as U+FFFD.
func (t *Tokenizer) Encode(text string) []int32 { return t.encode(text, t.added) }

// EncodePlain is [Tokenizer.Encode] for a user's text: what looks like a special token is only text.
func (t *Tokenizer) EncodePlain(text string) []int32 { return t.encode(text, t.plain) }

// Frame returns ids between the tokens that the model expects around a sequence, such as BERT's [CLS] and [SEP].
// A vocabulary from GGUF has none.
func (t *Tokenizer) Frame(ids []int32) []int32 { return slices.Concat(t.before, ids, t.after) }

// ID looks up a token, such as "<|im_end|>", as the vocabulary spells it.
func (t *Tokenizer) ID(token string) (id int32, ok bool) {
	if id, ok := t.added.ids[token]; ok {
		return id, true
	}
	return t.model.id(token)
}

func (t *Tokenizer) encode(text string, added addedTokens) (ids []int32) {
	text = strings.ToValidUTF8(text, "\ufffd")
	start := 0
	for _, match := range added.find(text) {
		ids = t.appendWords(ids, text[start:match[0]])
		ids = append(ids, added.ids[text[match[0]:match[1]]])
		start = match[1]
	}
	return t.appendWords(ids, text[start:])
}

func (t *Tokenizer) appendWords(ids []int32, text string) []int32 {
	if t.normalize != nil {
		text = t.normalize(text)
	}
	words := []string{text}
	for _, split := range t.splitters {
		var parts []string
		for _, word := range words {
			parts = append(parts, split(word)...)
		}
		words = parts
	}
	for _, word := range words {
		if word != "" {
			ids = t.model.appendWord(ids, word)
		}
	}
	return ids
}

// An addedToken is matched in the text as it stands, and never split.
type addedToken struct {
	ID      int32
	Content string
	Special bool
}

type addedTokens struct {
	ids     map[string]int32
	texts   map[int32]string
	pattern *regexp.Regexp // nil if there are none
}

func (t *Tokenizer) setAddedTokens(tokens []addedToken) (err error) {
	if t.added, err = indexTokens(tokens); err != nil {
		return err
	}
	t.plain, err = indexTokens(slices.DeleteFunc(tokens, func(token addedToken) bool { return token.Special }))
	return err
}

func indexTokens(tokens []addedToken) (index addedTokens, err error) {
	index = addedTokens{ids: map[string]int32{}, texts: map[int32]string{}}
	var choices []string
	for _, token := range tokens {
		if token.Content != "" {
			index.ids[token.Content] = token.ID
			index.texts[token.ID] = token.Content
			choices = append(choices, regexp.QuoteMeta(token.Content))
		}
	}
	if len(choices) > 0 {
		index.pattern, err = regexp.CompilePOSIX(strings.Join(choices, "|")) // which prefers the longest
	}
	return index, err
}

func (a addedTokens) find(text string) [][]int {
	if a.pattern == nil {
		return nil
	}
	return a.pattern.FindAllStringIndex(text, -1)
}

// A vocabulary lists a model's tokens both ways.
type vocabulary struct {
	ids    map[string]int32
	tokens map[int32]string
}

func newVocabulary(ids map[string]int32) vocabulary {
	tokens := make(map[int32]string, len(ids))
	for token, id := range ids {
		tokens[id] = token
	}
	return vocabulary{ids, tokens}
}

func (v vocabulary) id(token string) (int32, bool) {
	id, ok := v.ids[token]
	return id, ok
}
