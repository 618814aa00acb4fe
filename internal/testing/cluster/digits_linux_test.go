package cluster

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/accel/accel/internal/testing/testenv"
)

// briefly are flags of the digits example for three steps, since the stand-in's products are slow.
const briefly = " --json --epochs=3 --train=few.csv --test=few.csv"

// result is what rank 0 prints. A job gets that far only if every rank has ended with the same weights.
type result struct {
	Device    string  `json:"device"`
	Accuracy  float64 `json:"accuracy"`
	Loss      float64 `json:"loss"`
	WorldSize int     `json:"world_size"`
}

// resultIn finds one among the launcher's own words.
func resultIn(t *testing.T, output, device string, ranks int) (got result) {
	t.Helper()
	err := json.Unmarshal([]byte(regexp.MustCompile(`(?m)^\{.*`).FindString(output)), &got)
	if err != nil || got.Device != device || got.WorldSize != ranks {
		t.Fatalf("%d ranks on %s give:\n%s", ranks, device, output)
	}
	return got
}

func (s *suite) trainAlone(t *testing.T) {
	digits := bytes.SplitAfter(Must(os.ReadFile(filepath.Join(Root(), "examples", "digits", "data", "digits.csv"))), []byte("\n"))
	OK(t, os.WriteFile(filepath.Join(s.programs, "few.csv"), bytes.Join(digits[:32], nil), 0o600))
	alone := exec.CommandContext(t.Context(), "./digits", strings.Fields("--device=cpu"+briefly)...)
	alone.Dir = s.programs
	s.alone = resultIn(t, string(Must(alone.Output())), "cpu:0", 0)
}

// trainedBriefly requires the ranks to have learnt what one does alone.
func (s suite) trainedBriefly(t *testing.T, output, device string, ranks int) {
	t.Helper()
	if got := resultIn(t, output, device, ranks); math.Abs(got.Loss-s.alone.Loss) > 1e-3 {
		t.Errorf("got %+v, and alone %+v", got, s.alone)
	}
}

// trainsInFull has run start the example with some flags, on the CPU, and return its output.
func trainsInFull(t *testing.T, ranks int, run func(t *testing.T, flags string) string) {
	t.Run("in full", func(t *testing.T) {
		data := Shared(t, "data/digits")
		got := resultIn(t, run(t, fmt.Sprintf(" --json --device=cpu --train='%s/optdigits.tra' --test='%s/optdigits.tes'", data, data)), "cpu:0", ranks)
		t.Logf("the accuracy is %.4f", got.Accuracy)
		if got.Accuracy < 0.955 {
			t.Errorf("got %+v", got)
		}
	})
}
