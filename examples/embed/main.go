// Embed turns sentences into vectors that lie close together when the sentences mean much the same. Read bert.go for the model,
// and embedder.go for the batches.
//
//	go run -C examples/embed . "A cat sits on the mat." "A kitten rests on a rug." "Shares fell on Monday."
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/accel/accel"
	_ "github.com/accel/accel/backend/all"
	"github.com/accel/accel/examples/internal/pretrained"
)

const defaultModel = "sentence-transformers/all-MiniLM-L6-v2"

var modelFiles = []string{
	"config.json", "modules.json", "1_Pooling/config.json", "sentence_bert_config.json", "tokenizer.json", "tokenizer_config.json",
	"model.safetensors",
}

type options struct {
	model, device string
	json          bool
}

func main() {
	if command().Execute() != nil {
		os.Exit(1)
	}
}

func command() *cobra.Command {
	var o options
	cmd := &cobra.Command{
		Use:   "embed [TEXT...]",
		Short: "Print how alike each text is to the first. With no arguments, the texts are the lines of standard input.",
		RunE: func(cmd *cobra.Command, texts []string) (err error) {
			cmd.SilenceUsage = true
			if len(texts) == 0 {
				if texts, err = readLines(cmd.InOrStdin()); err != nil {
					return err
				}
			}
			return run(cmd.Context(), o, texts, cmd.OutOrStdout())
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&o.model, "model", defaultModel, "a BERT `model`: its folder, its safetensors file, or its name on Hugging Face")
	flags.StringVar(&o.device, "device", "", "the `device` to run on (default: the best one)")
	flags.BoolVar(&o.json, "json", false, "print the vectors themselves, as JSON")
	return cmd
}

// readLines takes UTF-8, or UTF-16 with a byte order mark, and leaves out blank lines.
func readLines(input io.Reader) (lines []string, err error) {
	text, err := io.ReadAll(transform.NewReader(input, unicode.BOMOverride(encoding.UTF8Validator)))
	if err != nil {
		return nil, fmt.Errorf("standard input: %w", err)
	}
	for line := range strings.FieldsFuncSeq(string(text), func(r rune) bool { return r == '\r' || r == '\n' }) {
		if strings.TrimSpace(line) != "" {
			lines = append(lines, line)
		}
	}
	if len(lines) == 0 {
		return nil, errors.New("there is no text: give some as arguments, or on standard input")
	}
	return lines, nil
}

func run(ctx context.Context, o options, texts []string, stdout io.Writer) error {
	dev, err := accel.OpenDevice(o.device)
	if err != nil {
		return err
	}
	check := func(folder string) error {
		_, _, err := readSettings(folder)
		return err
	}
	path, err := pretrained.FetchChecked(ctx, o.model, check, modelFiles...)
	if err != nil {
		return err
	}
	var vectors [][]float32
	err = withEmbedder(dev.DefaultStream(), path, func(e *embedder) { vectors = e.embed(ctx, texts) })
	if err != nil {
		return err
	}

	if o.json {
		return json.NewEncoder(stdout).Encode(map[string]any{"device": dev.String(), "texts": texts, "embeddings": vectors})
	}
	for i, text := range texts {
		if _, err := fmt.Fprintf(stdout, "%6.3f  %s\n", dot(vectors[0], vectors[i]), text); err != nil {
			return err
		}
	}
	return nil
}

// dot returns the cosine between two vectors of length 1.
func dot(a, b []float32) (sum float32) {
	for i := range a {
		sum += a[i] * b[i]
	}
	return sum
}
