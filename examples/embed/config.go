package main

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/accel/accel/examples/internal/pretrained"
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

	poolsFirst bool // the first token stands for the sentence, and not the mean of all
}

func readConfig(folder string) (config, error) {
	c := config{Activation: "gelu", PositionType: "absolute", Positions: 512, Epsilon: 1e-12}
	if err := pretrained.ReadJSON(filepath.Join(folder, "config.json"), &c); err != nil {
		return c, err
	}
	switch {
	case c.Type != "bert":
		return c, unsupported("architecture", c.Type)
	case c.Activation != "gelu":
		return c, unsupported("activation", c.Activation)
	case c.PositionType != "absolute":
		return c, unsupported("position embedding", c.PositionType)
	case c.Layers < 1 || c.Heads < 1 || c.Width%c.Heads != 0:
		return c, fmt.Errorf("config.json gives %d layers of %d heads, for a width of %d", c.Layers, c.Heads, c.Width)
	}
	err := c.readPooling(folder)
	return c, err
}

// readPooling reads the files that sentence-transformers adds to a model, if there are any.
func (c *config) readPooling(folder string) error {
	var modules []struct{ Type, Path string }
	if err := pretrained.ReadJSON(filepath.Join(folder, "modules.json"), &modules); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var settings map[string]any
	for _, module := range modules {
		switch strings.TrimPrefix(module.Type, "sentence_transformers.models.") {
		case "Transformer", "Normalize":
		case "Pooling":
			if err := pretrained.ReadJSON(filepath.Join(folder, module.Path, "config.json"), &settings); err != nil {
				return err
			}
		default:
			return unsupported("module", module.Type)
		}
	}
	var modes []string
	for name, value := range settings {
		if mode, ok := strings.CutPrefix(name, "pooling_mode_"); ok && value == true {
			modes = append(modes, mode)
		}
	}
	slices.Sort(modes)
	switch mode := strings.Join(modes, " and "); {
	case mode == "cls_token":
		c.poolsFirst = true
	case mode != "mean_tokens" && settings != nil:
		return unsupported("pooling", mode)
	}
	return nil
}

func unsupported(part, name string) error {
	return fmt.Errorf("the %s %q is not supported", part, name)
}
