package main

import (
	"errors"
	"slices"
	"strings"
)

// A chatFormat is what surrounds a user's message, and the token that ends a turn.
type chatFormat struct{ before, after, end string }

var chatFormats = []chatFormat{
	{"<|im_start|>user\n", "<|im_end|>\n<|im_start|>assistant\n", "<|im_end|>"},
	{"<|start_header_id|>user<|end_header_id|>\n\n", "<|eot_id|><|start_header_id|>assistant<|end_header_id|>\n\n", "<|eot_id|>"},
}

// useChat returns the format that the model's template writes, and makes the end of a turn end a sequence. The format is
// empty for a model that is not made for chat.
func (c *checkpoint) useChat() (chatFormat, error) {
	if c.template == "" {
		return chatFormat{}, nil
	}
	for _, format := range chatFormats {
		if end, ok := c.tokenizer.ID(format.end); ok && strings.Contains(c.template, format.end) {
			c.last = append(c.last, end)
			return format, nil
		}
	}
	return chatFormat{}, errors.New("the model's chat template is neither ChatML nor Llama 3's; use --raw")
}

// encode returns the tokens of a prompt. What looks like a special token in it is only text.
func (c *checkpoint) encode(prompt string, format chatFormat) []int32 {
	return slices.Concat(c.first, c.tokenizer.Encode(format.before), c.tokenizer.EncodePlain(prompt), c.tokenizer.Encode(format.after))
}
