package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/accel/accel/examples/internal/pretrained"
)

// config is the config.json of a model of timm's.
type config struct {
	Architecture string      `json:"architecture"`
	ModelType    string      `json:"model_type"` // which the models of transformers have instead
	Labels       []string    `json:"label_names"`
	Preparation  preparation `json:"pretrained_cfg"`
}

func readConfig(path string) (c config, err error) {
	if err := pretrained.ReadJSON(path, &c); err != nil {
		return c, err
	}
	if _, ok := architectures[c.Architecture]; !ok {
		known := slices.Sorted(maps.Keys(architectures))
		return c, fmt.Errorf("%s: this example lacks the architecture %q, and has timm's %v", path, cmp.Or(c.Architecture, c.ModelType), known)
	}
	if err := c.Preparation.check(); err != nil {
		return c, fmt.Errorf("%s: %w", path, err)
	}
	return c, nil
}

// The models that timm publishes for ImageNet do not name its classes, so the names come from a model that does.
const (
	imageNetClasses = 1000
	imageNetLabels  = "microsoft/resnet-50/config.json"
)

// fetchImageNetLabels downloads them, unless they are in the cache.
func fetchImageNetLabels(ctx context.Context) ([]string, error) {
	path, err := pretrained.Fetch(ctx, imageNetLabels)
	if err != nil {
		return nil, err
	}
	var c struct {
		Labels map[int]string `json:"id2label"`
	}
	if err := pretrained.ReadJSON(path, &c); err != nil {
		return nil, err
	}
	labels := make([]string, imageNetClasses)
	for class := range labels {
		labels[class] = c.Labels[class]
	}
	return labels, nil
}
