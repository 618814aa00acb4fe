package main

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/accel/accel/examples/internal/pretrained"
	"github.com/accel/accel/examples/internal/pretrained/tokenizer"
)

// config is a model's config.json, and how it pools a sentence's tokens.
type config struct {
	Type         string  `json:"model_type"`
	Activation   string  `json:"hidden_act"`
	PositionType string  `json:"position_embedding_type"`
	Layers       int     `json:"num_hidden_layers"`
	Width        int     `json:"hidden_size"`
	Heads        int     `json:"num_attention_heads"`
	Positions    int     `json:"max_position_embeddings"`
	Epsilon      float64 `json:"layer_norm_eps"`

	mostTokens int  // in a sentence
	poolsFirst bool // the first token stands for the sentence, and not the mean of all
}

// readSettings reads all of a model's folder but its weights.
func readSettings(folder string) (config, *tokenizer.Tokenizer, error) {
	c, err := readConfig(folder)
	if err != nil {
		return c, nil, err
	}
	words, err := tokenizer.Open(filepath.Join(folder, "tokenizer.json"))
	return c, words, err
}

func readConfig(folder string) (config, error) {
	c := config{Activation: "gelu", PositionType: "absolute", Positions: 512, Epsilon: 1e-12}
	if err := pretrained.ReadJSON(filepath.Join(folder, "config.json"), &c); err != nil {
		return c, err
	}
	switch {
	case c.Type == "":
		return c, fmt.Errorf("the config.json in %s has no model_type, so it is not that of a model of transformers", folder)
	case c.Type != "bert":
		return c, unsupported("architecture", c.Type)
	case c.Activation != "gelu":
		return c, unsupported("activation", c.Activation)
	case c.PositionType != "absolute":
		return c, unsupported("position embedding", c.PositionType)
	case c.Layers < 1 || c.Heads < 1 || c.Width%c.Heads != 0:
		return c, fmt.Errorf("config.json gives %d layers of %d heads, for a width of %d", c.Layers, c.Heads, c.Width)
	}
	if err := c.readModules(folder); err != nil {
		return c, err
	}
	err := c.readMostTokens(folder)
	return c, err
}

// readMostTokens finds the length at which sentence-transformers cuts a text short, which is often less than the positions.
func (c *config) readMostTokens(folder string) error {
	var limits struct {
		Model     float64 `json:"max_seq_length"`
		Tokenizer float64 `json:"model_max_length"` // 1e30 stands for none
	}
	for _, file := range []string{"sentence_bert_config.json", "tokenizer_config.json"} {
		if err := pretrained.ReadOptionalJSON(filepath.Join(folder, file), &limits); err != nil {
			return err
		}
	}
	positions := float64(c.Positions)
	c.mostTokens = int(min(cmp.Or(limits.Model, limits.Tokenizer, positions), positions))
	return nil
}

// readModules reads the list of steps that sentence-transformers adds to a model, if there is one.
func (c *config) readModules(folder string) error {
	var modules []struct{ Type, Path string }
	if err := pretrained.ReadOptionalJSON(filepath.Join(folder, "modules.json"), &modules); err != nil {
		return err
	}
	for _, module := range modules {
		class := module.Type
		if strings.HasPrefix(class, "sentence_transformers.") { // whose versions keep a class in different packages
			class = class[strings.LastIndex(class, ".")+1:]
		}
		switch class {
		case "Transformer", "Normalize":
		case "Pooling":
			if err := c.readPooling(filepath.Join(folder, module.Path, "config.json")); err != nil {
				return err
			}
		default:
			return unsupported("module", module.Type)
		}
	}
	return nil
}

// readPooling takes the name of a mode, or the flag for each that older versions write.
func (c *config) readPooling(path string) error {
	var settings map[string]any
	if err := pretrained.ReadJSON(path, &settings); err != nil {
		return err
	}
	var modes []string
	for name, value := range settings {
		if mode, ok := strings.CutPrefix(name, "pooling_mode_"); ok && value == true {
			modes = append(modes, mode)
		}
	}
	if mode := settings["pooling_mode"]; mode != nil {
		modes = []string{fmt.Sprint(mode)}
	}
	slices.Sort(modes)
	switch mode := strings.Join(modes, " and "); mode {
	case "cls", "cls_token":
		c.poolsFirst = true
	case "mean", "mean_tokens":
	default:
		return unsupported("pooling", mode)
	}
	return nil
}

func unsupported(part, name string) error {
	return fmt.Errorf("the %s %q is not supported", part, name)
}
