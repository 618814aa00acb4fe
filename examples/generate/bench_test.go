package main

import (
	"flag"
	"fmt"
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/examples/internal/pretrained/pretrainedtest"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/tensor"
)

// These are accel's side of bench/generate.py.

var (
	benchedModel = flag.String("model", defaultModel, "the model of the benchmarks")
	benchedText  = flag.String("text", "../../LICENSE", "the file whose perplexity is measured")
	benchedRuns  = flag.Int("runs", 4, "of 512 tokens of that")
)

func withBatch(b *testing.B, sequences, capacity int, use func(*batch)) {
	path := pretrainedtest.Fetch(b, *benchedModel, modelFiles...)
	withModel(b, Must(accel.OpenDevice("cpu")), path, false, func(t *tensor.Scope, _ *checkpoint, m *llama) {
		all := newBatch(t, m, sampler{}, sequences, capacity)
		defer all.close()
		use(all)
	})
}

func anyTokens(n int) []int32 {
	tokens := make([]int32, n)
	for i := range tokens {
		tokens[i] = int32(100 + i*i%9973)
	}
	return tokens
}

func BenchmarkPrefill(b *testing.B) {
	prompt := anyTokens(512)
	withBatch(b, 1, len(prompt), func(all *batch) {
		prefill := func() {
			all.start(0, prompt)
			all.latest(b.Context())
		}
		prefill()
		for b.Loop() {
			prefill()
		}
		b.ReportMetric(float64(b.N*len(prompt))/b.Elapsed().Seconds(), "tokens/s")
	})
}

// A round makes 64 tokens for each sequence, and reads each as it comes.
func BenchmarkDecode(b *testing.B) {
	const steps = 64
	for _, shape := range [][2]int{{1, 16}, {1, 2048}, {8, 16}} {
		sequences, context := shape[0], shape[1]
		b.Run(fmt.Sprint(sequences, "x", context), func(b *testing.B) {
			withBatch(b, sequences, context+steps, func(all *batch) {
				for i := range sequences {
					all.start(i, anyTokens(context + i)[i:])
				}
				all.advance()
				all.latest(b.Context())
				for b.Loop() {
					all.t.Copy(all.positions, tensor.Scalar(context))
					for range steps {
						all.advance()
						all.latest(b.Context())
					}
				}
				b.ReportMetric(float64(b.N*steps*sequences)/b.Elapsed().Seconds(), "tokens/s")
			})
		})
	}
}

func BenchmarkPerplexity(b *testing.B) {
	path := pretrainedtest.Fetch(b, *benchedModel, modelFiles...)
	for b.Loop() {
		b.ReportMetric(perplexity(b, Must(accel.OpenDevice("cpu")), path, *benchedText, *benchedRuns), "perplexity")
	}
}
