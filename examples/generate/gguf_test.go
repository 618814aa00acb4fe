package main

import (
	"cmp"
	"encoding/binary"
	"flag"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/examples/internal/pretrained"
	"github.com/accel/accel/examples/internal/pretrained/pretrainedtest"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/tensor"
)

var keep = flag.String("keep", "", "a folder in which to leave the GGUF files that the test makes")

// ggufFiles are what the test makes of the default model. Rows that are not whole blocks are Q8_0. The perplexities are
// from `llama-perplexity --model FILE --file LICENSE --ctx-size 512 --chunks 4`, of llama-cpp-python 0.3.38.
var ggufFiles = []struct {
	format     tensor.Quantization
	ggmlType   uint32
	perplexity float64
}{
	{tensor.Q8_0, 8, 12.2115}, {tensor.Q4_0, 2, 15.3968}, {tensor.Q5_0, 6, 13.4386},
	{tensor.Q4_K, 12, 12.7266}, {tensor.Q5_K, 13, 12.4298}, {tensor.Q6_K, 14, 12.2278},
}

func TestPerplexityMatchesLlamaCpp(t *testing.T) {
	Sweep(t, "it quantises a model six times")
	source, dev := pretrainedtest.Fetch(t, defaultModel, modelFiles...), Must(accel.OpenDevice("cpu"))
	for _, file := range ggufFiles {
		t.Run(file.format.String(), func(t *testing.T) {
			path := filepath.Join(cmp.Or(*keep, t.TempDir()), file.format.String()+".gguf")
			writeGGUF(t, dev, source, path, file.format, file.ggmlType)
			Near(t, []float64{perplexity(t, dev, path, "../../LICENSE", 4)}, []float64{file.perplexity}, 0.01, 0)
			Equal(t, strings.Contains(Must(execute(t, "--model", path, "--tokens", "12", "What is the capital of France?")), "Paris"), true)
		})
	}
}

// perplexity scores the second half of each run of 512 tokens, as llama.cpp does.
func perplexity(t testing.TB, dev *accel.Device, model, textFile string, runs int) float64 {
	const length, half = 512, 256
	var loss float64
	withModel(t, dev, model, false, func(s *tensor.Scope, c *checkpoint, m *llama) {
		tokens := c.encode(string(Must(os.ReadFile(textFile))), chatFormat{})
		for run := range slices.Chunk(tokens[:runs*length], length) {
			s.Do(func(s *tensor.Scope) {
				logits := m.logits(s, statesOf(s, m, run).Slice(1, half, length-1))
				mean := s.CrossEntropy(logits, tensor.Upload(s, run[half+1:], 1, half-1))
				loss += float64(Must(tensor.Item[float32](t.Context(), s.Stream(), mean)))
			})
		}
	})
	return math.Exp(loss / float64(runs))
}

// ggufPart is some of a file that is being written, and how many items it has.
type ggufPart struct {
	bytes []byte
	count uint64
}

func (p *ggufPart) put(values ...any) {
	for _, value := range values {
		if text, ok := value.(string); ok {
			p.put(uint64(len(text)), []byte(text))
		} else {
			p.bytes = Must(binary.Append(p.bytes, binary.LittleEndian, value))
		}
	}
}

func (p *ggufPart) align() { p.put(make([]byte, -len(p.bytes)&31)) }

func (p *ggufPart) key(name string, value any) {
	const isUint32, isInt32, isFloat32, isBool, isString, isArray uint32 = 4, 5, 6, 7, 8, 9
	p.count++
	switch value := value.(type) {
	case int:
		p.put(name, isUint32, uint32(value))
	case float64:
		p.put(name, isFloat32, float32(value))
	case bool:
		p.put(name, isBool, value)
	case string:
		p.put(name, isString, value)
	case []int32:
		p.put(name, isArray, isInt32, uint64(len(value)), value)
	case []string:
		p.put(name, isArray, isString, uint64(len(value)))
		for _, text := range value {
			p.put(text)
		}
	}
}

func metadataOf(t *testing.T, source string, c *checkpoint) (keys ggufPart) {
	var file struct {
		Special []struct{ ID int } `json:"added_tokens"`
		Model   struct {
			Vocab  map[string]int
			Merges []string
		}
	}
	OK(t, pretrained.ReadJSON(filepath.Join(source, "tokenizer.json"), &file))
	const normal, control = 1, 3
	tokens, types := make([]string, len(file.Model.Vocab)), slices.Repeat([]int32{normal}, len(file.Model.Vocab))
	for token, id := range file.Model.Vocab {
		tokens[id] = token
	}
	for _, token := range file.Special {
		types[token.ID] = control
	}
	for name, value := range map[string]any{
		"general.architecture": "llama", "llama.block_count": c.Layers, "llama.embedding_length": c.Width, "llama.feed_forward_length": 1536,
		"llama.context_length": c.Positions, "llama.attention.head_count": c.Heads, "llama.attention.head_count_kv": c.SharedHeads,
		"llama.attention.layer_norm_rms_epsilon": c.Epsilon, "llama.rope.freq_base": c.Base,
		"tokenizer.ggml.model": "gpt2", "tokenizer.ggml.pre": "smollm", "tokenizer.ggml.tokens": tokens, "tokenizer.ggml.token_type": types,
		"tokenizer.ggml.merges": file.Model.Merges, "tokenizer.ggml.eos_token_id": int(c.last[0]), "tokenizer.chat_template": c.template,
	} {
		keys.key(name, value)
	}
	return keys
}

// openKeys opens a file that has no weights, and a few keys besides those that every model needs.
func openKeys(t *testing.T, more map[string]any) (*checkpoint, error) {
	all := map[string]any{
		"general.architecture": "llama", "llama.block_count": 1, "llama.embedding_length": 8, "llama.context_length": 8,
		"llama.attention.head_count": 1, "llama.attention.layer_norm_rms_epsilon": 1e-5, "tokenizer.ggml.model": "gpt2",
		"tokenizer.ggml.tokens": []string{"a", "b", "c"}, "tokenizer.ggml.bos_token_id": 1, "tokenizer.ggml.eos_token_id": 2,
	}
	maps.Copy(all, more)
	var keys, file ggufPart
	for name, value := range all {
		keys.key(name, value)
	}
	file.put([]byte("GGUF"), uint32(3), uint64(0), keys.count, keys.bytes)
	path := filepath.Join(t.TempDir(), "model.gguf")
	OK(t, os.WriteFile(path, file.bytes, 0o600))
	return openCheckpoint(path)
}

func TestLlama3StartsWithItsFirstTokenUnlessTheFileSaysOtherwise(t *testing.T) {
	const pre, add = "tokenizer.ggml.pre", "tokenizer.ggml.add_bos_token"
	for _, test := range []struct {
		keys map[string]any
		want []int32
	}{
		{map[string]any{pre: "llama-bpe"}, []int32{1}},
		{map[string]any{pre: "llama-bpe", add: false}, nil},
		{map[string]any{pre: "smollm"}, nil},
		{map[string]any{pre: "smollm", add: true}, []int32{1}},
	} {
		c := Must(openKeys(t, test.keys))
		Near(t, c.first, test.want, 0, 0)
		OK(t, c.close())
	}
}

func TestAPartOfAModelIsCalledWhatItIs(t *testing.T) {
	Fails(t, ErrorOf(openKeys(t, map[string]any{"split.count": 3})), nil, "one of 3 parts")
}

// writeGGUF quantises a model on the device.
func writeGGUF(t *testing.T, dev *accel.Device, source, path string, format tensor.Quantization, ggmlType uint32) {
	c := Must(openCheckpoint(source))
	names := []string{"token_embd", "output_norm"}
	for layer := range c.Layers {
		for part := range strings.FieldsSeq("attn_norm attn_q attn_k attn_v attn_output ffn_norm ffn_gate ffn_up ffn_down") {
			names = append(names, fmt.Sprint("blk.", layer, ".", part))
		}
	}
	var file, described, data ggufPart
	for _, name := range names {
		OK(t, tensor.Do(dev.DefaultStream(), func(s *tensor.Scope) {
			x := c.floats(s, name+".weight")
			if strings.HasSuffix(name, "_q") || strings.HasSuffix(name, "_k") { // the pairs that turn become neighbours
				x = s.Contiguous(x.Reshape(-1, 2, c.Depth/2, c.Width).Transpose(1, 2)).Reshape(-1, c.Width)
			}
			described.put(name+".weight", uint32(len(x.Shape())))
			for _, size := range slices.Backward(x.Shape()) {
				described.put(uint64(size))
			}
			var storedAs uint32
			switch block, _ := format.Block(); {
			case len(x.Shape()) == 1:
			case x.Dim(1)%block == 0:
				x, storedAs = s.Quantize(x, format).Bytes(), ggmlType
			default:
				x, storedAs = s.Quantize(x, ggufFiles[0].format).Bytes(), ggufFiles[0].ggmlType
			}
			described.put(storedAs, uint64(len(data.bytes)))
			data.put(Must(tensor.ReadBytes(t.Context(), s.Stream(), x)))
			data.align()
		}))
	}
	keys := metadataOf(t, source, c)
	file.put([]byte("GGUF"), uint32(3), uint64(len(names)), keys.count, keys.bytes, described.bytes)
	file.align()
	OK(t, os.WriteFile(path, append(file.bytes, data.bytes...), 0o600))
	OK(t, c.close())
}
