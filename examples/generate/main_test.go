package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/examples/internal/pretrained"
	"github.com/accel/accel/examples/internal/pretrained/pretrainedtest"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/tensor"
)

// references is what testdata/reference.py has written.
type references struct {
	Prompts, Answers []string
	Models           map[string]struct {
		Tokens []int32
		Step   int
		Logits []float32
	}
}

func reference(t *testing.T) (r references) {
	OK(t, pretrained.ReadJSON("testdata/reference.json", &r))
	return r
}

func execute(t *testing.T, args ...string) (string, error) {
	var stdout strings.Builder
	cmd := command()
	cmd.SilenceErrors, cmd.SilenceUsage = true, true
	cmd.SetArgs(append([]string{"--device", "cpu"}, args...))
	cmd.SetOut(&stdout)
	err := cmd.ExecuteContext(t.Context())
	return stdout.String(), err
}

func completions(t *testing.T, args ...string) []completion {
	var result struct{ Completions []completion }
	OK(t, json.Unmarshal([]byte(Must(execute(t, append(args, "--json")...))), &result))
	return result.Completions
}

func eachDevice(t *testing.T, test func(*testing.T, *accel.Device)) {
	for _, name := range []string{"cpu", "opencl"} {
		t.Run(name, func(t *testing.T) {
			if name != "cpu" {
				Sweep(t, "it compiles a model's kernels")
			}
			dev, err := accel.OpenDevice(name)
			Need(t, err)
			test(t, dev)
		})
	}
}

// tinyModel returns a folder with one of testdata's, which borrows a tokenizer. Some text of its config.json is changed.
func tinyModel(t *testing.T, name string, oldAndNew ...string) string {
	folder := t.TempDir()
	OK(t, os.CopyFS(folder, os.DirFS(filepath.Join("testdata", name))))
	words := filepath.Join(pretrainedtest.Fetch(t, defaultModel, "tokenizer.json"), "tokenizer.json")
	OK(t, os.WriteFile(filepath.Join(folder, "tokenizer.json"), Must(os.ReadFile(words)), 0o600))
	path := filepath.Join(folder, "config.json")
	OK(t, os.WriteFile(path, []byte(strings.NewReplacer(oldAndNew...).Replace(string(Must(os.ReadFile(path))))), 0o600))
	return folder
}

// withModel lends use a model, in a scope that gets its errors.
func withModel(t testing.TB, dev *accel.Device, path string, exact bool, use func(*tensor.Scope, *checkpoint, *llama)) {
	c := Must(openCheckpoint(path))
	OK(t, tensor.Do(dev.DefaultStream(), func(s *tensor.Scope) { use(s, c, loadLlama(s, c, exact)) }))
	OK(t, c.close())
}

// statesOf returns those after each of a sequence's tokens.
func statesOf(s *tensor.Scope, m *llama, tokens []int32) *tensor.Tensor {
	n := len(tokens)
	return m.forward(s, tensor.Upload(s, tokens, 1, n), s.Arange(dtype.I64, 0, 1, n).Reshape(1, n), m.newCaches(s, 1, n))
}

func TestLogitsMatchTransformers(t *testing.T) {
	paths := map[string]string{
		defaultModel: pretrainedtest.Fetch(t, defaultModel, modelFiles...),
		"qwen2":      tinyModel(t, "qwen2"),
		"llama3":     tinyModel(t, "llama3", "rope_parameters", "rope_scaling"), // as before version 5 of transformers
	}
	eachDevice(t, func(t *testing.T, dev *accel.Device) {
		for name, want := range reference(t).Models {
			withModel(t, dev, paths[name], true, func(s *tensor.Scope, _ *checkpoint, m *llama) {
				logits := m.logits(s, statesOf(s, m, want.Tokens)).Reshape(-1)
				got := Must(tensor.Read[float32](t.Context(), s.Stream(), logits.SliceStep(0, 0, logits.Len(), want.Step)))
				Near(t, got, want.Logits, 0, 1e-3, name)
			})
		}
	})
}

// The prompts have different lengths. One answer is cut off after 100 tokens, and the other ends early.
func TestGreedyTextMatchesTransformers(t *testing.T) {
	pretrainedtest.Fetch(t, defaultModel, modelFiles...)
	want := reference(t)
	eachDevice(t, func(t *testing.T, dev *accel.Device) {
		prompts := want.Prompts
		if dev.Accelerator().Name() != "cpu" {
			prompts = prompts[:1]
		}
		for i, got := range completions(t, append([]string{"--exact", "--system=", "--tokens", "100", "--device", dev.String()}, prompts...)...) {
			Equal(t, got.Text, want.Answers[i])
			Equal(t, got.Ended, i == 1)
			Equal(t, len(got.Tokens) == 100, i == 0)
		}
	})
}

func TestAChatIsWrittenAsTheTemplateWritesIt(t *testing.T) {
	const prompt = "    indented"
	const rest = "<|im_start|>user\n" + prompt + "<|im_end|>\n<|im_start|>assistant\n"
	chat := func(folder string, system *string) string {
		var c checkpoint
		OK(t, c.readSettings(folder))
		tokens := c.encode(prompt, Must(c.useChat(system)))
		text := c.tokenizer.Decode(tokens)
		Near(t, tokens, c.tokenizer.Encode(text), 0, 0)
		return text
	}
	turn := func(message string) string { return "<|im_start|>system\n" + message + "<|im_end|>\n" }
	folder := pretrainedtest.Fetch(t, defaultModel, modelFiles...)
	Equal(t, chat(folder, nil), turn("You are a helpful AI assistant named SmolLM, trained by Hugging Face")+rest)
	Equal(t, chat(folder, new("Be brief.")), turn("Be brief.")+rest)
	Equal(t, chat(folder, new("")), rest)

	folder = tinyModel(t, "qwen2")
	for template, want := range map[string]string{
		`"{{ '<|im_start|>system\\n' + text + '<|im_end|>' }}{{ '<|im_start|>system\\nIt's you.<|im_end|>' }}"`: turn("It's you.") + rest,
		`"{{ '\u003c|im_end|\u003e' }}"`: rest,
		`[{"name": "default", "template": "<|im_end|>"}, {"name": "tools", "template": "[INST]"}]`: rest,
		`null`: prompt,
	} {
		OK(t, os.WriteFile(filepath.Join(folder, "tokenizer_config.json"), []byte(`{"chat_template": `+template+"}"), 0o600))
		Equal(t, chat(folder, nil), want)
	}
}

func TestSettingsAreThoseThatTransformersTakes(t *testing.T) {
	var c checkpoint
	folder := tinyModel(t, "qwen2", `"eos_token_id"`, `"eos_token_id": null, "unused"`, "rms_norm_eps", "absent")
	OK(t, c.readSettings(folder))
	Equal(t, len(c.last), 0)
	Equal(t, c.Epsilon, 1e-6)
	OK(t, os.WriteFile(filepath.Join(folder, "generation_config.json"), []byte(`{"eos_token_id": [7, 9]}`), 0o600))
	OK(t, c.readSettings(folder))
	Near(t, c.last, []int32{7, 9}, 0, 0)
}

func TestTheLeastTemperatureOrTopPTakesTheLikeliest(t *testing.T) {
	args := []string{"--model", tinyModel(t, "qwen2"), "--tokens", "5", "!"}
	want := completions(t, args...)[0].Tokens
	Near(t, completions(t, append(args, "--temperature", "1e-60")...)[0].Tokens, want, 0, 0)
	Near(t, completions(t, append(args, "--temperature", "1", "--top-p", "1e-60")...)[0].Tokens, want, 0, 0)
}

func TestTextIsPrintedInOrder(t *testing.T) {
	pretrainedtest.Fetch(t, defaultModel, modelFiles...)
	args := []string{"--tokens", "4", "--raw", "One, two,", "Monday, Tuesday,"}
	want := completions(t, args...)
	Equal(t, Must(execute(t, args...)), want[0].Text+"\n\n--- 2 ---\n"+want[1].Text+"\n")
	Equal(t, want[1].Text, " Wednesday, Thursday,")
}

func TestALongPromptGivesTheSameInChunks(t *testing.T) {
	withModel(t, Must(accel.OpenDevice("cpu")), tinyModel(t, "qwen2"), true, func(s *tensor.Scope, _ *checkpoint, m *llama) {
		prompt := make([]int32, chunk+30)
		for i := range prompt {
			prompt[i] = int32(i * i % 37)
		}
		b := newBatch(s, m, sampler{}, 2, len(prompt)+1)
		defer b.close()
		b.start(0, prompt[:3])
		b.start(1, prompt)
		whole := m.newCaches(s, 1, len(prompt))
		m.forward(s, tensor.Upload(s, prompt, 1, len(prompt)), s.Arange(dtype.I64, 0, 1, len(prompt)).Unsqueeze(0), whole)
		read := func(x *tensor.Tensor) []float32 { return Must(tensor.Read[float32](t.Context(), s.Stream(), x)) }
		Near(t, read(b.caches[1].keys.Slice(0, 1, 2).Slice(2, 0, len(prompt))), read(whole[1].keys), 0, 1e-4)
	})
}

func TestTopPDrawsInProportionFromTheLikeliest(t *testing.T) {
	const draws = 20_000
	OK(t, tensor.Do(Must(accel.OpenDevice("cpu")).DefaultStream(), func(s *tensor.Scope) {
		s.UseGenerator(accel.NewGenerator(1))
		logits := s.Mul(s.Log(tensor.Upload(s, []float32{0.15, 0.5, 0.05, 0.3}, 1, 1, 4)), tensor.Scalar(2)).Expand(draws, 1, 4)
		shares := make([]float32, 4)
		for _, token := range Must(tensor.Read[int64](t.Context(), s.Stream(), sampler{temperature: 2, topP: 0.7}.sample(s, logits))) {
			shares[token] += 1.0 / draws
		}
		Near(t, shares, []float32{0, 0.625, 0, 0.375}, 0.03, 0)
	}))
}

func TestASeedRepeatsItsDraws(t *testing.T) {
	pretrainedtest.Fetch(t, defaultModel, modelFiles...)
	draw := func(seed string) string {
		return Must(execute(t, "--temperature", "1.5", "--tokens", "12", "--seed", seed, "Hello"))
	}
	first := draw("1")
	Equal(t, draw("1"), first)
	Equal(t, draw("2") == first, false)
}

func TestFailuresNameTheirCause(t *testing.T) {
	for _, c := range []struct{ model, old, new, want string }{
		{"qwen2", `"qwen2"`, `"gemma"`, `architecture "gemma"`},
		{"qwen2", "model_type", "architecture", "no model_type"},
		{"qwen2", `"silu"`, `"gelu"`, `activation "gelu"`},
		{"qwen2", `"use_sliding_window": false`, `"use_sliding_window": true`, "sliding window"},
		{"qwen2", `_layers": 2`, `_layers": 3`, "model.layers.2.input_layernorm.weight"},
		{"qwen2", `"num_attention_heads": 4`, `"num_attention_heads": 0`, "0 heads"},
		{"llama3", `"llama3"`, `"yarn"`, `scaling "yarn"`},
		{"llama3", `"tie_word_embeddings": true`, `"tie_word_embeddings": false`, "lm_head.weight"},
	} {
		Fails(t, ErrorOf(execute(t, "--model", tinyModel(t, c.model, c.old, c.new), "!")), nil, c.want)
	}
	folder := tinyModel(t, "qwen2")
	Fails(t, ErrorOf(execute(t, "--model", folder, "!", "")), nil, "prompt 2 is empty")
	Fails(t, ErrorOf(execute(t, "--model", folder, "--tokens", "512", "!")), nil, "takes 512")
	Fails(t, ErrorOf(execute(t, "--model", folder, "--system", "Be brief.", "!")), nil, "no chat template", "--system")
	Fails(t, ErrorOf(execute(t, "--top-p", "0", "!")), nil, "--top-p")
	Fails(t, ErrorOf(execute(t, "--model", "main.go", "!")), accel.ErrInvalid, "main.go", "GGUF")
	OK(t, os.WriteFile(filepath.Join(folder, "chat_template.jinja"), []byte("[INST]"), 0o600))
	Fails(t, ErrorOf(execute(t, "--model", folder, "!")), nil, "chat template", "--raw")
}
