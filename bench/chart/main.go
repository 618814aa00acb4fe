// Command chart draws the comparisons in docs/performance.md as an SVG file. It measures nothing: the page's tables are
// its only source, and it draws every row of them.
//
// Usage: chart PAGE OUTPUT
package main

import (
	"bytes"
	"log"
	"os"
)

// A comparison is the first table under a heading of the page.
type comparison struct {
	heading string
	title   string
}

// comparisons holds those of each column of the chart.
var comparisons = [][]comparison{
	{
		{"A language model beside llama.cpp", "SmolLM2-135M, beside llama.cpp"},
		{"Kernels written in Go", "Kernels in Go, beside the best of C and ISPC"},
	},
	{
		{"The CPU beside PyTorch", "Operations and training, beside eager PyTorch"},
		{"Embeddings and images", "MiniLM beside onnxruntime, ResNet beside PyTorch"},
	},
}

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: chart PAGE OUTPUT")
	}
	if err := run(os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func run(pageFile, outputFile string) error {
	page, err := os.ReadFile(pageFile)
	if err != nil {
		return err
	}
	c, err := layOut(string(page))
	if err != nil {
		return err
	}
	var svg bytes.Buffer
	if err := drawing.Execute(&svg, c); err != nil {
		return err
	}
	return os.WriteFile(outputFile, svg.Bytes(), 0o666)
}
