package main

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
)

type operand struct {
	Shape []int
	Kind  string // "", "T" (the last two axes swapped), "mask", or "<N" (indices below N)
}

type work struct {
	Name, Op, DType string
	Operands        []operand
}

// readTable returns the cases whose line holds each of some words. After a heading, a line has an operation, a type and the
// operands. Each of those is a shape, such as 3x4, and then perhaps a comma and its kind.
func readTable(path string, words []string) (cases []work, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	for i, line := range strings.Split(string(text), "\n") {
		fields := strings.Fields(line)
		name := strings.Join(fields, " ")
		if i == 0 || name == "" || slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(name, word) }) {
			continue
		}
		if len(fields) < 3 {
			return nil, fmt.Errorf("%s:%d: a case needs an operation, a type and an operand", path, i+1)
		}
		w := work{Name: name, Op: fields[0], DType: fields[1], Operands: make([]operand, len(fields)-2)}
		for n, field := range fields[2:] {
			if w.Operands[n], err = parseOperand(field); err != nil {
				return nil, fmt.Errorf("%s:%d: %w", path, i+1, err)
			}
		}
		cases = append(cases, w)
	}
	if cases == nil {
		return nil, fmt.Errorf("%s has no case with the words %q", path, words)
	}
	return cases, nil
}

func parseOperand(text string) (o operand, err error) {
	var shape string
	shape, o.Kind, _ = strings.Cut(text, ",")
	for size := range strings.SplitSeq(shape, "x") {
		n, err := strconv.Atoi(size)
		if err != nil {
			return o, fmt.Errorf("%q is no shape", shape)
		}
		o.Shape = append(o.Shape, n)
	}
	return o, nil
}
