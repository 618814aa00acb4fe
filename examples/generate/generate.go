package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/accel/accel"
	"github.com/accel/accel/examples/internal/pretrained/tokenizer"
	"github.com/accel/accel/tensor"
)

// A completion is what the model has made of a prompt.
type completion struct {
	Prompt string  `json:"prompt"`
	Text   string  `json:"text"`
	Tokens []int32 `json:"tokens"`
	Ended  bool    `json:"ended"` // by the model itself, and not by the limit

	decoder *tokenizer.Decoder
}

// generate completes the prompts in one batch. It gives the first one's text to stream as it comes.
func generate(ctx context.Context, s *accel.Stream, c *checkpoint, o options, prompts []string, stream func(text string) error) ([]completion, error) {
	encoded, longest, err := encodeAll(c, o, prompts)
	if err != nil {
		return nil, err
	}
	completions := make([]completion, len(prompts))
	for i, prompt := range prompts {
		completions[i] = completion{Prompt: prompt, Tokens: []int32{}, decoder: c.tokenizer.NewDecoder()}
	}
	return completions, tensor.Do(s, func(t *tensor.Scope) {
		add := func(sequence int, text string) {
			completions[sequence].Text += text
			if sequence == 0 {
				t.Fail(stream(text))
			}
		}
		t.UseGenerator(accel.NewGenerator(o.seed))
		b := newBatch(t, loadLlama(t, c, o.exact), o.sampler, len(prompts), longest+o.tokens)
		defer b.close()
		for i, prompt := range encoded {
			b.start(i, prompt)
		}
		for step, running := 0, len(prompts); step < o.tokens && running > 0 && t.Err() == nil; step++ {
			if step > 0 {
				b.advance()
			}
			for i, token := range b.latest(ctx) {
				switch done := &completions[i]; {
				case done.Ended:
				case slices.Contains(c.last, int32(token)):
					done.Ended = true
					running--
				default:
					done.Tokens = append(done.Tokens, int32(token))
					add(i, done.decoder.Next(int32(token)))
				}
			}
		}
		for i := range completions {
			add(i, completions[i].decoder.Flush())
		}
	})
}

func encodeAll(c *checkpoint, o options, prompts []string) (encoded [][]int32, longest int, err error) {
	var format chatFormat
	if !o.raw {
		if format, err = c.useChat(o.system); err != nil {
			return nil, 0, err
		}
	}
	for i, prompt := range prompts {
		tokens := c.encode(prompt, format)
		switch {
		case len(tokens) == 0:
			return nil, 0, fmt.Errorf("prompt %d is empty", i+1)
		case o.tokens > c.Positions-len(tokens):
			return nil, 0, fmt.Errorf("prompt %d has %d tokens and %d are to follow, but the model takes %d in all", i+1, len(tokens), o.tokens, c.Positions)
		}
		encoded, longest = append(encoded, tokens), max(longest, len(tokens))
	}
	return encoded, longest, nil
}
