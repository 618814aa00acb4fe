package tokenizer

import (
	"cmp"
	"container/heap"
	"fmt"
	"strings"
)

// A byte-level vocabulary spells each byte as a visible character: itself if it is one in Latin-1, or else the next from U+0100.
var runeOfByte, byteOfRune = func() (runes [256]rune, bytes map[rune]byte) {
	bytes = map[rune]byte{}
	spare := rune(0x100)
	for b := range rune(256) {
		runes[b] = b
		if b <= ' ' || 0x7f <= b && b <= 0xa0 || b == 0xad {
			runes[b] = spare
			spare++
		}
		bytes[runes[b]] = byte(b)
	}
	return runes, bytes
}()

// bpe is byte-pair encoding: a word starts as its bytes, and neighbours are merged in the order of a list of rules.
type bpe struct {
	vocabulary
	rules      map[[2]int32]rule
	wholeWords bool // a word that is a token needs no merging
}

type rule struct{ rank, result int32 }

// A pair is the two tokens that a rule merges.
type pair [2]string

// parsePair reads two tokens with a space between them.
func parsePair(text string) pair {
	left, right, _ := strings.Cut(text, " ")
	return pair{left, right}
}

func newBPE(ids map[string]int32, merges []pair, wholeWords bool) (*bpe, error) {
	rules := make(map[[2]int32]rule, len(merges))
	for rank, merge := range merges {
		left, hasLeft := ids[merge[0]]
		right, hasRight := ids[merge[1]]
		result, hasResult := ids[merge[0]+merge[1]]
		if !hasLeft || !hasRight || !hasResult {
			return nil, fmt.Errorf("the merge of %q and %q needs a token that the vocabulary lacks", merge[0], merge[1])
		}
		rules[[2]int32{left, right}] = rule{int32(rank), result}
	}
	return &bpe{newVocabulary(ids), rules, wholeWords}, nil
}

// appendWord leaves out a byte that has no token, as the model's training did. SmolLM2 lacks a few control characters.
func (m *bpe) appendWord(ids []int32, word string) []int32 {
	spelling := make([]rune, len(word))
	for i := range len(word) {
		spelling[i] = runeOfByte[word[i]]
	}
	if id, ok := m.ids[string(spelling)]; ok && m.wholeWords {
		return append(ids, id)
	}
	var symbols []symbol
	for _, r := range spelling {
		if id, ok := m.ids[string(r)]; ok {
			symbols = append(symbols, symbol{id: id, previous: len(symbols) - 1, next: len(symbols) + 1})
		}
	}
	m.merge(symbols)
	for i := 0; i < len(symbols); i = symbols[i].next {
		ids = append(ids, symbols[i].id)
	}
	return ids
}

// A symbol is a token in a linked list. One that was merged into its left neighbour has the id -1.
type symbol struct {
	id             int32
	previous, next int
}

// merge applies the first rule that fits, leftmost first, until none does. A queue keeps a long word from taking quadratic time.
func (m *bpe) merge(symbols []symbol) {
	ruleAt := func(i int) (rule, bool) {
		if i < 0 || symbols[i].next == len(symbols) {
			return rule{}, false
		}
		found, ok := m.rules[[2]int32{symbols[i].id, symbols[symbols[i].next].id}]
		return found, ok
	}
	var queue candidates
	consider := func(i int) {
		if found, ok := ruleAt(i); ok {
			heap.Push(&queue, candidate{found, i})
		}
	}
	for i := range symbols {
		consider(i)
	}
	for len(queue) > 0 {
		best := heap.Pop(&queue).(candidate)
		if current, ok := ruleAt(best.position); !ok || current != best.rule {
			continue // one of its symbols has been merged since
		}
		left := &symbols[best.position]
		right := &symbols[left.next]
		left.id, left.next = best.result, right.next
		right.id = -1
		if left.next < len(symbols) {
			symbols[left.next].previous = best.position
		}
		consider(left.previous)
		consider(best.position)
	}
}

func (m *bpe) text(id int32) string {
	var text []byte
	for _, r := range m.tokens[id] {
		b, ok := byteOfRune[r]
		if !ok {
			return m.tokens[id]
		}
		text = append(text, b)
	}
	return string(text)
}

type candidate struct {
	rule
	position int
}

// candidates is a [heap.Interface].
type candidates []candidate

func (c candidates) Len() int      { return len(c) }
func (c candidates) Swap(i, j int) { c[i], c[j] = c[j], c[i] }
func (c *candidates) Push(x any)   { *c = append(*c, x.(candidate)) }

func (c candidates) Less(i, j int) bool {
	return cmp.Or(cmp.Compare(c[i].rank, c[j].rank), cmp.Compare(c[i].position, c[j].position)) < 0
}

func (c *candidates) Pop() any {
	last := (*c)[len(*c)-1]
	*c = (*c)[:len(*c)-1]
	return last
}
