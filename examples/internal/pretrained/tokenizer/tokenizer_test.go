package tokenizer_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/accel/accel/examples/internal/pretrained"
	"github.com/accel/accel/examples/internal/pretrained/pretrainedtest"
	"github.com/accel/accel/examples/internal/pretrained/tokenizer"
	. "github.com/accel/accel/internal/testing/testenv"
)

// A reference is a case of testdata/reference.py.
type reference struct {
	Model, Pre     string
	Sections       map[string]any
	Merges         int
	WholeWords     bool
	Encoded, Plain [][]int32
	FramedHello    []int32
	Decoded        []string
}

// file returns the path of the model's tokenizer.json, with the case's changes.
func (r reference) file(t *testing.T) string {
	path := filepath.Join(pretrainedtest.Fetch(t, r.Model, "tokenizer.json"), "tokenizer.json")
	if r.Merges == 0 {
		return path
	}
	var file map[string]any
	OK(t, pretrained.ReadJSON(path, &file))
	maps.Copy(file, r.Sections)
	model := file["model"].(map[string]any)
	model["merges"] = model["merges"].([]any)[:r.Merges]
	model["ignore_merges"] = r.WholeWords
	return write(t, string(Must(json.Marshal(file))))
}

func write(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "tokenizer.json")
	OK(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// toGGUF converts a tokenizer.json.
func toGGUF(t *testing.T, path, pre string) tokenizer.GGUF {
	var file struct {
		Model struct {
			Vocab  map[string]int
			Merges []string
		}
		Added []struct {
			ID      int
			Content string
			Special bool
		} `json:"added_tokens"`
	}
	OK(t, pretrained.ReadJSON(path, &file))
	size := len(file.Model.Vocab) + len(file.Added)
	v := tokenizer.GGUF{Model: "gpt2", Pre: pre, Merges: file.Model.Merges, Tokens: make([]string, size), TokenTypes: make([]int32, size)}
	for token, id := range file.Model.Vocab {
		v.Tokens[id], v.TokenTypes[id] = token, 1
	}
	for _, token := range file.Added {
		v.Tokens[token.ID], v.TokenTypes[token.ID] = token.Content, 4
		if token.Special {
			v.TokenTypes[token.ID] = 3
		}
	}
	return v
}

func TestMatchesPython(t *testing.T) {
	var references struct {
		Texts []string
		Cases map[string]reference
	}
	OK(t, pretrained.ReadJSON("testdata/reference.json", &references))
	for name, want := range references.Cases {
		t.Run(name, func(t *testing.T) {
			path := want.file(t)
			fromJSON := Must(tokenizer.Open(path))
			Near(t, fromJSON.Frame(fromJSON.Encode("Hello")), want.FramedHello, 0, 0)
			sources := map[string]*tokenizer.Tokenizer{"JSON": fromJSON}
			if want.Pre != "" {
				sources["GGUF"] = Must(tokenizer.FromGGUF(toGGUF(t, path, want.Pre)))
			}
			for source, tok := range sources {
				for i, text := range references.Texts {
					what := fmt.Sprintf("%q from %s", text, source)
					Near(t, tok.Encode(text), want.Encoded[i], 0, 0, what)
					Near(t, tok.EncodePlain(text), want.Plain[i], 0, 0, what, "plain")
					if want.Decoded != nil {
						Equal(t, tok.Decode(want.Encoded[i]), want.Decoded[i], what)
					}
				}
			}
		})
	}
}

func TestDecoderHoldsBackPartOfACharacter(t *testing.T) {
	// The euro sign is the bytes E2 82 AC, which a vocabulary spells "âĤ¬".
	tok := Must(tokenizer.FromGGUF(tokenizer.GGUF{Model: "gpt2", Pre: "gpt-2", Tokens: []string{"Ġâ", "Ĥ", "¬", "a"}}))
	decoder := tok.NewDecoder()
	var pieces []string
	for _, id := range []int32{0, 1, 99, 2, 2, 0, 3, 0} {
		pieces = append(pieces, decoder.Next(id))
	}
	Near(t, append(pieces, decoder.Flush()), []string{" ", "", "", "€", "\ufffd", " ", "\ufffda", " ", "\ufffd"}, 0, 0)
}

func TestWordPieceInAFileWithAByteOrderMark(t *testing.T) {
	tok := Must(tokenizer.Open(write(t, "\ufeff"+`{"pre_tokenizer": {"type": "BertPreTokenizer"},`+"\r\n"+`"model": {"unk_token": "?",
		"continuing_subword_prefix": "##", "max_input_chars_per_word": 9, "vocab": {"?": 0, "go": 1, "##ing": 2}}}`)))
	Equal(t, tok.Decode(tok.Encode("going gone go \xff")), " going ? go ?")
	id, ok := tok.ID("##ing")
	Equal(t, ok && id == 2, true)
}

func TestALongWordIsMergedFromTheLeft(t *testing.T) {
	tok := Must(tokenizer.Open(write(t, `{"pre_tokenizer": {"type": "ByteLevel"},
		"model": {"vocab": {"a": 0, "aa": 1, "aaaa": 2}, "merges": [["a", "a"], "aa aa"]}}`)))
	ids := tok.Encode(strings.Repeat("a", 200_003))
	Near(t, ids[49_999:], []int32{2, 1, 0}, 0, 0)
}

func TestWhatIsLackingIsNamed(t *testing.T) {
	const bpe = `"model": {"type": "BPE", "vocab": {}, "merges": []}`
	const byteLevel = bpe + `, "pre_tokenizer": {"type": "ByteLevel"}`
	for content, name := range map[string]string{
		``: "no vocabulary",
		`"model": {"type": "Unigram", "vocab": [["a", 0]]}`:                  "Unigram",
		`"model": {"type": "BPE", "vocab": {}, "byte_fallback": true}`:       "SentencePiece",
		`"model": {"type": "BPE", "vocab": {"a": 0}, "merges": ["a b"]}`:     `"a" and "b"`,
		`"model": {"type": "WordPiece", "vocab": {}, "unk_token": "<u>"}`:    "<u>",
		bpe + `, "pre_tokenizer": {"type": "Metaspace"}`:                     "Metaspace",
		bpe + `, "pre_tokenizer": {"type": "BertPreTokenizer"}`:              "BertPreTokenizer",
		byteLevel + `, "normalizer": {"type": "NFKC"}`:                       "NFKC",
		byteLevel + `, "post_processor": {"type": "RobertaProcessing"}`:      "RobertaProcessing",
		byteLevel + `, "added_tokens": [{"content": "<m>", "lstrip": true}]`: "<m>",
	} {
		Fails(t, ErrorOf(tokenizer.Open(write(t, "{"+content+"}"))), nil, "tokenizer.json", name)
	}
	Fails(t, ErrorOf(tokenizer.FromGGUF(tokenizer.GGUF{Model: "llama"})), nil, `"llama"`)
	Fails(t, ErrorOf(tokenizer.FromGGUF(tokenizer.GGUF{Model: "gpt2", Pre: "falcon"})), nil, `"falcon"`)
	Fails(t, ErrorOf(tokenizer.FromGGUF(tokenizer.GGUF{Model: "gpt2", Pre: "qwen2", TokenTypes: []int32{3}})), nil, "1 token types")
}
