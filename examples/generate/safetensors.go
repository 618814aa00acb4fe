package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/accel/accel"
	"github.com/accel/accel/examples/internal/pretrained"
	"github.com/accel/accel/examples/internal/pretrained/tokenizer"
	"github.com/accel/accel/safetensors"
	"github.com/accel/accel/tensor"
)

// modelFiles are those of a model in the layout of transformers.
var modelFiles = []string{
	"config.json", "generation_config.json", "tokenizer.json", "tokenizer_config.json", "chat_template.jinja", "model.safetensors",
}

// transformersName turns GGUF's name for a weight into that of transformers.
var transformersName = strings.NewReplacer(
	"token_embd", "model.embed_tokens", "output_norm", "model.norm", "output.", "lm_head.", "blk.", "model.layers.",
	"attn_norm", "input_layernorm", "attn_q", "self_attn.q_proj", "attn_k", "self_attn.k_proj", "attn_v", "self_attn.v_proj",
	"attn_output", "self_attn.o_proj", "ffn_norm", "post_attention_layernorm",
	"ffn_gate", "mlp.gate_proj", "ffn_up", "mlp.up_proj", "ffn_down", "mlp.down_proj",
).Replace

func openSafetensors(folder, weights string) (*checkpoint, error) {
	c := &checkpoint{}
	if err := c.readSettings(folder); err != nil {
		return nil, err
	}
	f, err := safetensors.Open(weights)
	if err != nil {
		return nil, err
	}
	c.first, c.closeFile = c.tokenizer.Frame(nil), f.Close
	c.has = func(name string) bool {
		_, ok := f.Info(transformersName(name))
		return ok
	}
	c.mapWeight = func(s *accel.Stream, name string) (tensor.Weights, error) { return f.Map(s, transformersName(name)) }
	return c, nil
}

// readSettings reads all of a model's folder but its weights.
func (c *checkpoint) readSettings(folder string) (err error) {
	if err := c.readConfig(filepath.Join(folder, "config.json")); err != nil {
		return err
	}
	if err := c.readLast(filepath.Join(folder, "generation_config.json")); err != nil {
		return err
	}
	if c.tokenizer, err = tokenizer.Open(filepath.Join(folder, "tokenizer.json")); err != nil {
		return err
	}
	c.template, err = readTemplate(folder)
	return err
}

func (c *checkpoint) readConfig(path string) error {
	c.Base, c.Epsilon = 10_000, 1e-6 // what transformers assumes
	type scaling struct {
		*rope
		Type string // the first name of rope_type
	}
	file := struct {
		*config
		Activation string   `json:"hidden_act"`
		Slides     bool     `json:"use_sliding_window"`
		Last       tokenIDs `json:"eos_token_id"`
		Scaling    scaling  `json:"rope_scaling"`
		Parameters *rope    `json:"rope_parameters"`
	}{config: &c.config, Activation: "silu", Scaling: scaling{rope: &c.rope}, Parameters: &c.rope}
	err := pretrained.ReadJSON(path, &file)
	c.last, c.Scaling = file.Last, cmp.Or(c.Scaling, file.Scaling.Type)
	if err == nil && c.Architecture == "" {
		return fmt.Errorf("%s has no model_type, so it is not that of a model of transformers", path)
	}
	switch err = cmp.Or(err, checkArchitecture(c.Architecture)); {
	case err != nil:
		return err
	case file.Activation != "silu":
		return unsupported("activation", file.Activation)
	case file.Slides:
		return unsupported("attention", "sliding window")
	}
	return c.complete()
}

// readLast takes the tokens that end a sequence from generation_config.json, if that names any, as transformers does.
func (c *checkpoint) readLast(path string) error {
	var file struct {
		Last tokenIDs `json:"eos_token_id"`
	}
	if err := pretrained.ReadOptionalJSON(path, &file); err != nil {
		return err
	}
	if len(file.Last) > 0 {
		c.last = file.Last
	}
	return nil
}

// tokenIDs are written as a list, as one by itself, or as null for none.
type tokenIDs []int32

func (ids *tokenIDs) UnmarshalJSON(text []byte) error {
	if string(text) == "null" {
		return nil
	}
	return json.Unmarshal([]byte("["+strings.Trim(string(text), "[]")+"]"), (*[]int32)(ids))
}

// A chatTemplate is written by itself, or as the one named "default" in a list.
type chatTemplate string

func (c *chatTemplate) UnmarshalJSON(text []byte) error {
	if text[0] != '[' {
		return json.Unmarshal(text, (*string)(c))
	}
	var templates []struct{ Name, Template string }
	err := json.Unmarshal(text, &templates)
	for _, t := range templates {
		if t.Name == "default" {
			*c = chatTemplate(t.Template)
		}
	}
	return err
}

// readTemplate returns a model's chat template from either place where it may be, or "".
func readTemplate(folder string) (string, error) {
	text, err := os.ReadFile(filepath.Join(folder, "chat_template.jinja"))
	if !errors.Is(err, fs.ErrNotExist) {
		return strings.ReplaceAll(string(text), "\r\n", "\n"), err
	}
	var settings struct {
		Template chatTemplate `json:"chat_template"`
	}
	err = pretrained.ReadOptionalJSON(filepath.Join(folder, "tokenizer_config.json"), &settings)
	return string(settings.Template), err
}
