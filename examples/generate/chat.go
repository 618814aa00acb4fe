package main

import (
	"errors"
	"regexp"
	"slices"
	"strings"
)

// A chatFormat is how a chat is written. A turn is open, a role, afterRole, gap, a message, end and between.
type chatFormat struct {
	open, afterRole, gap, end, between string

	system string // the message of the first turn, or "" for no such turn
}

var chatFormats = []chatFormat{
	{open: "<|im_start|>", gap: "\n", end: "<|im_end|>", between: "\n"},
	{open: "<|start_header_id|>", afterRole: "<|end_header_id|>", gap: "\n\n", end: "<|eot_id|>"},
}

// ownSystemMessage matches the one that a ChatML template spells out, for chats that bring none.
var ownSystemMessage = regexp.MustCompile(`<\|im_start\|>system(?:\n|\\n)([^<{}\\+]+)<\|im_end\|>`)

// useChat returns the format that the model's template writes, and makes the end of a turn end a sequence. The format is
// empty for a model that is not made for chat. A nil system message stands for the template's own.
func (c *checkpoint) useChat(system *string) (chatFormat, error) {
	if c.template == "" {
		if system != nil {
			return chatFormat{}, errors.New("the model has no chat template, so it takes no --system")
		}
		return chatFormat{}, nil
	}
	for _, format := range chatFormats {
		end, ok := c.tokenizer.ID(format.end)
		if !ok || !strings.Contains(c.template, format.end) {
			continue
		}
		c.last = append(c.last, end)
		if system != nil {
			format.system = *system
		} else if own := ownSystemMessage.FindStringSubmatch(c.template); own != nil {
			format.system = own[1]
		}
		return format, nil
	}
	return chatFormat{}, errors.New("the model's chat template is neither ChatML nor Llama 3's; use --raw")
}

// encode returns the tokens of a prompt. What looks like a special token in a message is only text.
func (c *checkpoint) encode(prompt string, format chatFormat) []int32 {
	if format == (chatFormat{}) {
		return slices.Concat(c.first, c.tokenizer.EncodePlain(prompt))
	}
	begin := func(role, message string) []int32 { // one token may span the gap and the spaces that start a message
		return slices.Concat(c.tokenizer.Encode(format.open+role+format.afterRole), c.tokenizer.EncodePlain(format.gap+message))
	}
	end := c.tokenizer.Encode(format.end + format.between)
	var system []int32
	if format.system != "" {
		system = slices.Concat(begin("system", format.system), end)
	}
	return slices.Concat(c.first, system, begin("user", prompt), end, begin("assistant", ""))
}
