package tokenizer

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/accel/accel/examples/internal/pretrained"
)

// Open reads a tokenizer.json, but for its padding and truncation. An error names any part of it that this package lacks.
func Open(path string) (*Tokenizer, error) {
	var file tokenizerFile
	if err := pretrained.ReadJSON(path, &file); err != nil {
		return nil, err
	}
	t := &Tokenizer{}
	for _, configure := range []func(*Tokenizer) error{
		file.Model.configure, file.Normalizer.configure, file.PreTokenizer.configure, file.PostProcessor.configure,
		file.checkByteLevel, file.configureAddedTokens,
	} {
		if err := configure(t); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	return t, nil
}

func unsupported(part, name string) error {
	return fmt.Errorf("the %s %q is not supported", part, name)
}

type tokenizerFile struct {
	Model         modelSection
	Normalizer    normalizerSection
	PreTokenizer  preTokenizerSection  `json:"pre_tokenizer"`
	PostProcessor postProcessorSection `json:"post_processor"`
	AddedTokens   []struct {
		addedToken
		SingleWord                 bool `json:"single_word"`
		LStrip, RStrip, Normalized bool
	} `json:"added_tokens"`
}

func (f *tokenizerFile) configureAddedTokens(t *Tokenizer) error {
	var tokens []addedToken
	for _, token := range f.AddedTokens {
		if token.SingleWord || token.LStrip || token.RStrip || token.Normalized && t.normalize != nil {
			return unsupported("single_word, lstrip, rstrip or normalized setting of the token", token.Content)
		}
		tokens = append(tokens, token.addedToken)
	}
	return t.setAddedTokens(tokens)
}

// checkByteLevel requires BPE and ByteLevel to come together, since bpe does the work of both.
func (f *tokenizerFile) checkByteLevel(t *Tokenizer) error {
	last := f.PreTokenizer
	for len(last.PreTokenizers) > 0 {
		last = last.PreTokenizers[len(last.PreTokenizers)-1]
	}
	if _, isBPE := t.model.(*bpe); isBPE != (last.Type == "ByteLevel") {
		return fmt.Errorf("the tokenizer %q is not supported after the pre-tokenizer %q", f.Model.kind(), last.Type)
	}
	return nil
}

type modelSection struct {
	Type         string
	Vocab        json.RawMessage // whose form depends on the type
	Merges       []pair
	IgnoreMerges bool   `json:"ignore_merges"`
	ByteFallback bool   `json:"byte_fallback"`
	Unknown      string `json:"unk_token"`
	Prefix       string `json:"continuing_subword_prefix"`
	Suffix       string `json:"end_of_word_suffix"`
	LongestWord  int    `json:"max_input_chars_per_word"`
}

// UnmarshalJSON reads both "a b" and ["a", "b"].
func (p *pair) UnmarshalJSON(data []byte) error {
	if data[0] == '[' {
		return json.Unmarshal(data, (*[2]string)(p))
	}
	var text string
	err := json.Unmarshal(data, &text)
	*p = parsePair(text)
	return err
}

// kind returns the type, which older files leave to be told from the other fields.
func (s *modelSection) kind() string {
	switch {
	case s.ByteFallback:
		return "SentencePiece " + s.Type
	case s.Type != "":
		return s.Type
	case s.Merges != nil:
		return "BPE"
	case s.LongestWord > 0:
		return "WordPiece"
	}
	return "Unigram"
}

func (s *modelSection) configure(t *Tokenizer) (err error) {
	if s.Vocab == nil {
		return errors.New("it has no vocabulary")
	}
	if s.kind() != "BPE" && s.kind() != "WordPiece" {
		return unsupported("tokenizer", s.kind())
	}
	var ids map[string]int32
	if err := json.Unmarshal(s.Vocab, &ids); err != nil {
		return fmt.Errorf("the vocabulary: %w", err)
	}
	if s.kind() == "BPE" {
		if affix := s.Prefix + s.Suffix; affix != "" {
			return unsupported("BPE affix", affix)
		}
		t.model, err = newBPE(ids, s.Merges, s.IgnoreMerges)
		return err
	}
	unknown, ok := ids[s.Unknown]
	if !ok {
		return fmt.Errorf("the vocabulary lacks its unk_token %q", s.Unknown)
	}
	t.model = &wordPiece{newVocabulary(ids), unknown, s.Prefix, s.LongestWord}
	return nil
}

type normalizerSection struct {
	Type string
	bertNormalizer
}

func (s *normalizerSection) configure(t *Tokenizer) error {
	switch s.Type {
	case "":
	case "NFC":
		t.normalize = norm.NFC.String
	case "BertNormalizer":
		t.normalize = s.normalize
	default:
		return unsupported("normalizer", s.Type)
	}
	return nil
}

type preTokenizerSection struct {
	Type             string
	PreTokenizers    []preTokenizerSection
	AddPrefixSpace   bool  `json:"add_prefix_space"`
	UseRegex         *bool `json:"use_regex"` // nil means true
	IndividualDigits bool  `json:"individual_digits"`
	Pattern          struct{ Regex string }
	Behavior         string
}

func (s *preTokenizerSection) configure(t *Tokenizer) error {
	switch s.Type {
	case "":
	case "Sequence":
		for _, step := range s.PreTokenizers {
			if err := step.configure(t); err != nil {
				return err
			}
		}
	case "BertPreTokenizer":
		t.splitters = append(t.splitters, strings.Fields)
		return t.isolate(punctuation)
	case "Digits":
		if s.IndividualDigits {
			return t.isolate(eachDigit)
		}
		return t.isolate(eachDigit + "+")
	case "Split":
		if s.Behavior != "Isolated" || s.Pattern.Regex == "" {
			return fmt.Errorf("the pre-tokenizer Split is supported only as Isolated with a Regex, and this one is %s", s.Behavior)
		}
		return t.isolate(s.Pattern.Regex)
	case "ByteLevel":
		if s.AddPrefixSpace {
			return unsupported("ByteLevel setting", "add_prefix_space")
		}
		if s.UseRegex == nil || *s.UseRegex {
			return t.isolate(gpt2Words)
		}
	default:
		return unsupported("pre-tokenizer", s.Type)
	}
	return nil
}

type postProcessorSection struct {
	Type          string
	Processors    []postProcessorSection
	Single        []struct{ SpecialToken *struct{ ID string } }
	SpecialTokens map[string]struct{ IDs []int32 } `json:"special_tokens"`
}

func (s *postProcessorSection) configure(t *Tokenizer) error {
	switch s.Type {
	case "", "ByteLevel": // which changes only offsets
	case "Sequence":
		for _, step := range s.Processors {
			if err := step.configure(t); err != nil {
				return err
			}
		}
	case "TemplateProcessing":
		side := &t.before
		for _, piece := range s.Single {
			if piece.SpecialToken == nil {
				side = &t.after
				continue
			}
			*side = append(*side, s.SpecialTokens[piece.SpecialToken.ID].IDs...)
		}
	default:
		return unsupported("post-processor", s.Type)
	}
	return nil
}
