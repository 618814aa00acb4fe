package tokenizer

import (
	"fmt"

	"golang.org/x/text/unicode/norm"
)

// GGUF is the vocabulary of a GGUF file. Each field is the value of a key that starts with "tokenizer.ggml.".
type GGUF struct {
	Model      string   // model
	Pre        string   // pre
	Tokens     []string // tokens
	Merges     []string // merges
	TokenTypes []int32  // token_type, which may be absent
}

// The types of token that are not made by merging.
const (
	controlToken     = 3
	userDefinedToken = 4
)

// preTokenizers has what each value of tokenizer.ggml.pre stands for.
var preTokenizers = map[string]struct {
	patterns   []string
	normalize  func(string) string
	wholeWords bool
}{
	"gpt-2":     {patterns: []string{gpt2Words}},
	"smollm":    {patterns: []string{eachDigit, gpt2Words}},
	"qwen2":     {patterns: []string{qwen2Words}, normalize: norm.NFC.String},
	"llama-bpe": {patterns: []string{llama3Words}, wholeWords: true},
}

// FromGGUF returns the tokenizer of a GGUF file. An error names the kind of tokenizer if this package lacks it.
func FromGGUF(v GGUF) (*Tokenizer, error) {
	if v.Model != "gpt2" {
		return nil, unsupported("tokenizer", v.Model)
	}
	pre, ok := preTokenizers[v.Pre]
	if !ok {
		return nil, unsupported("pre-tokenizer", v.Pre)
	}
	if len(v.TokenTypes) != 0 && len(v.TokenTypes) != len(v.Tokens) {
		return nil, fmt.Errorf("the vocabulary has %d tokens and %d token types", len(v.Tokens), len(v.TokenTypes))
	}
	model, err := v.bpe(pre.wholeWords)
	if err != nil {
		return nil, err
	}
	t := &Tokenizer{normalize: pre.normalize, model: model}
	for _, pattern := range pre.patterns {
		if err := t.isolate(pattern); err != nil {
			return nil, err
		}
	}
	if err := t.setAddedTokens(v.addedTokens()); err != nil {
		return nil, err
	}
	return t, nil
}

func (v GGUF) bpe(wholeWords bool) (*bpe, error) {
	ids := make(map[string]int32, len(v.Tokens))
	for id, token := range v.Tokens {
		ids[token] = int32(id)
	}
	merges := make([]pair, len(v.Merges))
	for rank, merge := range v.Merges {
		merges[rank] = parsePair(merge)
	}
	return newBPE(ids, merges, wholeWords)
}

func (v GGUF) addedTokens() (added []addedToken) {
	for id, kind := range v.TokenTypes {
		if kind == controlToken || kind == userDefinedToken {
			added = append(added, addedToken{ID: int32(id), Content: v.Tokens[id], Special: kind == controlToken})
		}
	}
	return added
}
