// Classify says what is in photographs. Read resnet.go for the model, and photo.go for how a file becomes its input.
//
//	go run -C examples/classify . ~/Pictures/cat.jpg
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/accel/accel"
	_ "github.com/accel/accel/backend/all"
	"github.com/accel/accel/examples/internal/pretrained"
)

const (
	defaultModel = "timm/resnet18.a1_in1k"
	batchSize    = 8
)

var modelFiles = []string{"config.json", "model.safetensors"}

type options struct {
	model, device string
	top           int
	json          bool
}

// A result is the likeliest classes of one photograph, in order.
type result struct {
	Path    string  `json:"path"`
	Classes []guess `json:"classes"`
}

type guess struct {
	Class       int     `json:"class"`
	Label       string  `json:"label"`
	Probability float64 `json:"probability"`
	Logit       float32 `json:"logit"`
}

func main() {
	if command().Execute() != nil {
		os.Exit(1)
	}
}

func command() *cobra.Command {
	var o options
	cmd := &cobra.Command{
		Use:   "classify PHOTO...",
		Short: "Print the likeliest classes of each photograph, which is a JPEG or PNG file.",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			if o.top < 1 {
				return fmt.Errorf("--top is %d, and must be at least 1", o.top)
			}
			cmd.SilenceUsage = true
			return run(cmd.Context(), o, paths, cmd.OutOrStdout(), cmd.ErrOrStderr())
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&o.model, "model", defaultModel, "a ResNet `model` of timm's: its folder, its safetensors file, or its name on Hugging Face")
	flags.StringVar(&o.device, "device", "", "the `device` to run on (default: the best one)")
	flags.IntVar(&o.top, "top", 5, "how many classes to print")
	flags.BoolVar(&o.json, "json", false, "print them as JSON")
	return cmd
}

func run(ctx context.Context, o options, paths []string, stdout, stderr io.Writer) error {
	dev, err := accel.OpenDevice(o.device)
	if err != nil {
		return err
	}
	check := func(folder string) error {
		_, err := readConfig(filepath.Join(folder, "config.json"))
		return err
	}
	model, err := pretrained.FetchChecked(ctx, o.model, check, modelFiles...)
	if err != nil {
		return err
	}
	var results []result
	err = withClassifier(dev.DefaultStream(), model, min(len(paths), batchSize), func(c *classifier) error {
		if c.Labels == nil && c.classes() == imageNetClasses {
			if c.Labels, err = fetchImageNetLabels(ctx); err != nil {
				_, _ = fmt.Fprintln(stderr, "The classes have only numbers:", err)
			}
		}
		results, err = classifyFiles(ctx, c, paths, o.top)
		return err
	})
	if err != nil {
		return err
	}

	if o.json {
		return json.NewEncoder(stdout).Encode(map[string]any{"device": dev.String(), "photos": results})
	}
	var text strings.Builder
	for _, r := range results {
		fmt.Fprintln(&text, r.Path)
		for _, g := range r.Classes {
			fmt.Fprintf(&text, "%6.1f%%  %s\n", 100*g.Probability, g.Label)
		}
	}
	_, err = io.WriteString(stdout, text.String())
	return err
}

func classifyFiles(ctx context.Context, c *classifier, paths []string, top int) (results []result, err error) {
	for batch := range slices.Chunk(paths, batchSize) {
		inputs := make([][]float32, len(batch))
		for i, path := range batch {
			if inputs[i], err = c.Preparation.input(path); err != nil {
				return nil, err
			}
		}
		logits, err := c.classify(ctx, inputs)
		if err != nil {
			return nil, err
		}
		for i, row := range logits {
			results = append(results, result{batch[i], likeliest(row, c.Labels, top)})
		}
	}
	return results, nil
}

// likeliest returns up to so many classes. One that has no label is given its number.
func likeliest(logits []float32, labels []string, top int) []guess {
	guesses, highest, total := make([]guess, len(logits)), slices.Max(logits), 0.0
	for _, logit := range logits {
		total += math.Exp(float64(logit - highest))
	}
	for class, logit := range logits {
		guesses[class] = guess{class, fmt.Sprint("class ", class), math.Exp(float64(logit-highest)) / total, logit}
		if class < len(labels) {
			guesses[class].Label = labels[class]
		}
	}
	slices.SortStableFunc(guesses, func(a, b guess) int { return cmp.Compare(b.Logit, a.Logit) })
	return slices.Clone(guesses[:min(top, len(guesses))])
}
