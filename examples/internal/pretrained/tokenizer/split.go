package tokenizer

import (
	"fmt"

	"github.com/dlclark/regexp2/v2"
)

// A splitter cuts a text into words, of which some may be empty.
type splitter func(text string) []string

// The patterns by which models find words. They look ahead, which package regexp cannot.
const (
	gpt2Words   = `'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+`
	qwen2Words  = `(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`
	llama3Words = `(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`
	eachDigit   = `\p{N}`
	punctuation = "[\\p{P}$+<=>^`|~]" // with the symbols of ASCII
)

// isolate adds a splitter that makes a word of each match of a pattern, and of each gap between matches.
func (t *Tokenizer) isolate(pattern string) error {
	compiled, err := regexp2.Compile(pattern, regexp2.OptionMaxBacktrackingStackSize(-1))
	if err != nil {
		return fmt.Errorf("the pre-tokenizer's pattern is not supported: %w", err)
	}
	t.splitters = append(t.splitters, func(text string) (words []string) {
		matches, _ := compiled.FindAllStringIndex(text, -1) // it fails only at a limit, and has none
		start := 0
		for _, match := range matches {
			if start < match[0] {
				words = append(words, text[start:match[0]])
			}
			words = append(words, text[match[0]:match[1]])
			start = match[1]
		}
		return append(words, text[start:])
	})
	return nil
}
