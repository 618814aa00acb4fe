package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/examples/internal/pretrained"
	"github.com/accel/accel/examples/internal/pretrained/pretrainedtest"
	. "github.com/accel/accel/internal/testing/testenv"
)

// tolerance is for an element of a unit vector, whose typical size is 0.05.
const tolerance = 2e-5

// references is what testdata/reference.py has written.
type references struct {
	Texts []string
	Means [][]float32
	First []float32
}

func reference(t *testing.T) (r references) {
	OK(t, pretrained.ReadJSON("testdata/reference.json", &r))
	return r
}

func execute(t *testing.T, stdin string, args ...string) (string, error) {
	var stdout strings.Builder
	cmd := command()
	cmd.SilenceErrors = true
	cmd.SetArgs(append([]string{"--device", "cpu"}, args...))
	cmd.SetIn(strings.NewReader(stdin))
	cmd.SetOut(&stdout)
	err := cmd.ExecuteContext(t.Context())
	return stdout.String(), err
}

func embeddings(t *testing.T, args ...string) [][]float32 {
	var result struct{ Embeddings [][]float32 }
	OK(t, json.Unmarshal([]byte(Must(execute(t, "", append(args, "--json")...))), &result))
	return result.Embeddings
}

// changed returns a folder with the default model, but for some text in one of its files.
func changed(t *testing.T, file string, oldAndNew ...string) string {
	source, folder := pretrainedtest.Fetch(t, defaultModel, modelFiles...), t.TempDir()
	OK(t, os.Mkdir(filepath.Join(folder, "1_Pooling"), 0o700))
	for _, name := range modelFiles {
		if name != file {
			Need(t, os.Symlink(filepath.Join(source, name), filepath.Join(folder, name)))
		}
	}
	text := strings.NewReplacer(oldAndNew...).Replace(string(Must(os.ReadFile(filepath.Join(source, file)))))
	OK(t, os.WriteFile(filepath.Join(folder, file), []byte(text), 0o600))
	return folder
}

func TestPaddedBatchMatchesTransformers(t *testing.T) {
	pretrainedtest.Fetch(t, defaultModel, modelFiles...)
	want := reference(t)
	for _, device := range []string{"cpu", "opencl"} {
		t.Run(device, func(t *testing.T) {
			Need(t, ErrorOf(accel.OpenDevice(device)))
			Near(t, embeddings(t, append(want.Texts, "--device", device)...), want.Means, 0, tolerance)
		})
	}
}

// Two batches have one shape and different lengths, and a third is smaller.
func TestManyBatchesKeepTheirOrder(t *testing.T) {
	weights := filepath.Join(pretrainedtest.Fetch(t, defaultModel, modelFiles...), "model.safetensors")
	r := reference(t)
	var texts []string
	var want [][]float32
	for _, i := range append([]int{2}, slices.Repeat([]int{0, 4}, batchSize)...) {
		texts, want = append(texts, r.Texts[i]), append(want, r.Means[i])
	}
	Near(t, embeddings(t, append(texts, "--model", weights)...), want, 0, tolerance)
}

func TestPoolingByTheFirstToken(t *testing.T) {
	folder := changed(t, "1_Pooling/config.json", "cls_token", "mean_tokens", "mean_tokens", "cls_token")
	want := reference(t)
	Near(t, embeddings(t, "--model", folder, want.Texts[0])[0], want.First, 0, tolerance)
}

func TestAModelAsLaterVersionsOfSentenceTransformersSaveIt(t *testing.T) {
	folder := changed(t, "modules.json", "models.Transformer", "base.modules.transformer.Transformer",
		"models.Pooling", "sentence_transformer.modules.pooling.Pooling")
	rewrite := func(file, text string) {
		OK(t, os.Remove(filepath.Join(folder, file))) // which is a link to the cache
		OK(t, os.WriteFile(filepath.Join(folder, file), []byte(text), 0o600))
	}
	rewrite("sentence_bert_config.json", `{"transformer_task": "feature-extraction"}`)
	rewrite("tokenizer_config.json", `{"model_max_length": 20}`)
	r := reference(t)
	for mode, want := range map[string][]float32{"mean": r.Means[0], "cls": r.First} {
		rewrite("1_Pooling/config.json", `{"embedding_dimension": 384, "pooling_mode": "`+mode+`", "include_prompt": true}`)
		Near(t, embeddings(t, "--model", folder, r.Texts[0])[0], want, 0, tolerance)
	}
	Fails(t, ErrorOf(execute(t, "", "--model", folder, strings.Repeat("a ", 19))), nil, "21 tokens", "up to 20")
	rewrite("tokenizer_config.json", `{"model_max_length": 1000000000000000019884624838656}`)
	Fails(t, ErrorOf(execute(t, "", "--model", folder, strings.Repeat("a ", 511))), nil, "513 tokens", "up to 512")
}

func TestLinesAreComparedWithTheFirst(t *testing.T) {
	pretrainedtest.Fetch(t, defaultModel, modelFiles...)
	r := reference(t)
	got := Must(execute(t, "\ufeff"+r.Texts[0]+"\r\n \r\n"+r.Texts[1]))
	Equal(t, got, fmt.Sprintf(" 1.000  %s\n%6.3f  %s\n", r.Texts[0], dot(r.Means[0], r.Means[1]), r.Texts[1]))
}

func TestFailuresNameTheirCause(t *testing.T) {
	for _, c := range []struct{ file, old, new, want string }{
		{"config.json", `"bert"`, `"mpnet"`, `architecture "mpnet"`},
		{"config.json", "model_type", "architecture", "no model_type"},
		{"config.json", `"gelu"`, `"relu"`, `activation "relu"`},
		{"config.json", `"absolute"`, `"alibi"`, `"alibi"`},
		{"config.json", `_layers": 6`, `_layers": 7`, `no weight "encoder.layer.6.`},
		{"config.json", `_heads": 12`, `_heads": 7`, "7 heads"},
		{"modules.json", "models.Normalize", "models.Dense", "models.Dense"},
		{"1_Pooling/config.json", "mean_tokens", "lasttoken", `pooling "lasttoken"`},
	} {
		Fails(t, ErrorOf(execute(t, "", "--model", changed(t, c.file, c.old, c.new), "text")), nil, c.want)
	}
	Fails(t, ErrorOf(execute(t, "", "short", strings.Repeat("a ", 255))), nil, "text 2", "257 tokens", "up to 256")
	Fails(t, ErrorOf(execute(t, "\n")), nil, "no text")
	Fails(t, ErrorOf(execute(t, "caf\xe9\n")), nil, "invalid UTF-8")
}

// BenchmarkBatch is accel's side of bench/embed.py. It goes from tokens in Go's memory to vectors there.
func BenchmarkBatch(b *testing.B) {
	path := pretrainedtest.Fetch(b, defaultModel, modelFiles...)
	OK(b, withEmbedder(Must(accel.OpenDevice("cpu")).DefaultStream(), path, func(e *embedder) {
		for _, shape := range [][2]int{{1, 16}, {1, 128}, {32, 128}} {
			tokens := make([]int32, shape[0]*shape[1])
			for i := range tokens {
				tokens[i] = int32(1000 + i)
			}
			batch := slices.Collect(slices.Chunk(tokens, shape[1]))
			b.Run(fmt.Sprint(shape[0], "x", shape[1]), func(b *testing.B) {
				e.embedBatch(b.Context(), batch)
				for b.Loop() {
					e.embedBatch(b.Context(), batch)
				}
			})
		}
	}))
}
