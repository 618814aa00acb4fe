// Generate answers prompts with a model of the Llama family, such as SmolLM2 or Qwen2, from safetensors or GGUF. Read
// llama.go for the model, and batch.go for the graph that makes each token.
//
//	go run -C examples/generate . "Why is the sky blue?"
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/accel/accel"
	_ "github.com/accel/accel/backend/all"
	"github.com/accel/accel/examples/internal/pretrained"
)

const defaultModel = "HuggingFaceTB/SmolLM2-135M-Instruct"

type options struct {
	model, device    string
	system           *string // nil for the model's own
	json, raw, exact bool
	tokens           int
	seed             uint64
	sampler
}

func main() {
	if command().Execute() != nil {
		os.Exit(1)
	}
}

func command() *cobra.Command {
	var o options
	cmd := &cobra.Command{
		Use:   "generate PROMPT...",
		Short: "Answer the prompts in one batch. The first answer is printed as it comes, and the others after it.",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, prompts []string) error {
			if o.tokens < 1 || !(o.temperature >= 0) || !(o.topP > 0 && o.topP <= 1) {
				return errors.New("--tokens must be at least 1, --temperature at least 0, and --top-p above 0 and at most 1")
			}
			if !cmd.Flags().Changed("system") {
				o.system = nil
			}
			cmd.SilenceUsage = true
			return run(cmd.Context(), o, prompts, cmd.OutOrStdout())
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&o.model, "model", defaultModel, "the `model`: a folder, a GGUF or safetensors file, or on Hugging Face a name or name/file.gguf")
	flags.StringVar(&o.device, "device", "", "the `device` to run on (default: the best one)")
	flags.BoolVar(&o.json, "json", false, "print the answers and their tokens as JSON")
	flags.BoolVar(&o.raw, "raw", false, "continue each prompt as it is, and not as a message in a chat")
	o.system = flags.String("system", "", "the system `message` of a chat, or \"\" for none (default: the one in the model's template)")
	flags.BoolVar(&o.exact, "exact", false, "keep the cache and the inputs of 16-bit weights in f32, which is slower")
	flags.IntVar(&o.tokens, "tokens", 200, "the most tokens in an answer")
	flags.Float64Var(&o.temperature, "temperature", 0, "how freely tokens are drawn; 0 always takes the likeliest")
	flags.Float64Var(&o.topP, "top-p", 0.9, "draw only from the likeliest tokens, whose chances add up to this")
	flags.Uint64Var(&o.seed, "seed", 0, "of the draws")
	cmd.MarkFlagsMutuallyExclusive("raw", "system")
	return cmd
}

func run(ctx context.Context, o options, prompts []string, stdout io.Writer) (err error) {
	dev, err := accel.OpenDevice(o.device)
	if err != nil {
		return err
	}
	path, err := pretrained.FetchChecked(ctx, o.model, new(checkpoint).readSettings, modelFiles...)
	if err != nil {
		return err
	}
	c, err := openCheckpoint(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, c.close()) }()

	live := stdout
	if o.json {
		live = io.Discard
	}
	completions, err := generate(ctx, dev.DefaultStream(), c, o, prompts, func(text string) error {
		_, err := io.WriteString(live, text)
		return err
	})
	if err != nil {
		return err
	}
	if o.json {
		return json.NewEncoder(stdout).Encode(map[string]any{"device": dev.String(), "completions": completions})
	}
	rest := "\n"
	for i, done := range completions[1:] {
		rest += fmt.Sprintf("\n--- %d ---\n%s\n", i+2, done.Text)
	}
	_, err = io.WriteString(stdout, rest)
	return err
}
