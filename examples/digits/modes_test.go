package main

import (
	"bufio"
	"bytes"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/accel/accel"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/safetensors"
)

// TestMain lets a test run the program as a process of its own.
func TestMain(m *testing.M) {
	if os.Getenv("ACCEL_TEST_CHILD") != "" {
		main()
		return
	}
	m.Run()
}

func asProcess(t *testing.T, args ...string) *exec.Cmd {
	child := exec.CommandContext(t.Context(), os.Args[0], args...)
	child.Env = append(os.Environ(), "ACCEL_TEST_CHILD=1")
	return child
}

func onEachBackend(t *testing.T, test func(t *testing.T, device string)) {
	for _, name := range []string{"cpu", "opencl"} {
		t.Run(name, func(t *testing.T) {
			if name != "cpu" {
				Sweep(t, "it compiles every kernel of a training step")
			}
			Need(t, ErrorOf(accel.OpenDevice(name)))
			test(t, "--device="+name)
		})
	}
}

func TestAGraphGivesTheSameResult(t *testing.T) {
	onEachBackend(t, func(t *testing.T, device string) {
		for _, args := range [][]string{{device, "--epochs=2"}, {device, "--epochs=2", "--amp=f16"}} {
			if direct, replayed := trained(t, args...), trained(t, append(args, "--graph")...); direct != replayed || direct.Accuracy < 0.7 {
				t.Errorf("%v gave %+v, and with a graph %+v", args, direct, replayed)
			}
		}
	})
}

func TestMixedPrecisionOnTheUCISplit(t *testing.T) {
	Sweep(t, "it trains three times for 30 epochs")
	data := uciSplit(t)
	losses := map[float64]bool{trained(t, data...).Loss: true}
	for _, amp := range []string{"--amp=bf16", "--amp=f16"} {
		r := trained(t, append(data, amp)...)
		if r.Accuracy <= 0.95 || losses[r.Loss] {
			t.Errorf("%s gave %+v, after the losses %v", amp, r, losses)
		}
		losses[r.Loss] = true
	}
}

func TestAKilledRunEndsAsAnUnbrokenOne(t *testing.T) {
	onEachBackend(t, func(t *testing.T, device string) {
		dir := t.TempDir()
		broken, unbroken := filepath.Join(dir, "broken"), filepath.Join(dir, "unbroken")
		args := []string{device, "--amp=f16", "--graph", "--seed=3"}

		child := asProcess(t, append(args, "--epochs=1000", "--checkpoint="+broken)...)
		lines := bufio.NewScanner(Must(child.StdoutPipe()))
		OK(t, child.Start())
		for lines.Scan() && !strings.HasPrefix(lines.Text(), "epoch") {
		}
		OK(t, child.Process.Kill())
		Fails(t, child.Wait(), nil)

		args = append(args, "--epochs="+epochsAfter(t, broken, 2))
		resumed := Must(execute(t, append(args, "--checkpoint="+broken)...))
		if got := strings.Count(resumed, "\nepoch"); got != 2 {
			t.Fatalf("it trained for %d more epochs:\n%s", got, resumed)
		}
		want := trained(t, append(args, "--checkpoint="+unbroken)...)
		if got := trained(t, append(args, "--checkpoint="+broken)...); got != want || !bytes.Equal(Must(os.ReadFile(broken)), Must(os.ReadFile(unbroken))) {
			t.Errorf("the checkpoints differ, or %+v and %+v do", got, want)
		}
	})
}

func epochsAfter(t *testing.T, file string, more int) string {
	f := Must(safetensors.Open(file))
	defer func() { OK(t, f.Close()) }()
	return strconv.Itoa(Must(strconv.Atoi(f.Metadata()["epochs"])) + more)
}

func TestAnotherRunsCheckpointIsLeftAlone(t *testing.T) {
	dir := t.TempDir()
	file, data := filepath.Join(dir, "checkpoint"), filepath.Join(dir, "few.csv")
	OK(t, os.WriteFile(data, []byte(strings.Join(sampleRows, "")), 0o600))
	trained(t, "--epochs=2", "--checkpoint="+file)
	saved := Must(os.ReadFile(file))
	for _, c := range []struct {
		want     string
		contents []byte
		args     []string
	}{
		{`seed "0"`, saved, []string{"--seed=1"}},
		{`precision "f32"`, saved, []string{"--amp=bf16"}},
		{"has digits", saved, []string{"--train", data, "--test", data}},
		{"trained for 2 epochs", saved, []string{"--epochs=1"}},
		{`version is "7"`, bytes.Replace(saved, []byte(`"version":"1"`), []byte(`"version":"7"`), 1), nil},
		{"not a checkpoint", bytes.Replace(saved, []byte("accel.digits"), []byte("other.digits"), 1), nil},
		{file, saved[:len(saved)/2], nil},
		{file, []byte("notes to keep\n"), nil},
	} {
		OK(t, os.WriteFile(file, c.contents, 0o600))
		Fails(t, ErrorOf(execute(t, append(c.args, "--checkpoint="+file)...)), nil, c.want)
		if !bytes.Equal(Must(os.ReadFile(file)), c.contents) {
			t.Errorf("%s: the file was changed", c.want)
		}
	}
}

func TestTheFirstReleasesCheckpointResumes(t *testing.T) {
	file, args := filepath.Join(t.TempDir(), "checkpoint"), []string{"--device=cpu", "--amp=f16", "--epochs=2"}
	OK(t, os.WriteFile(file, Must(os.ReadFile("testdata/v1-after-one-epoch.safetensors")), 0o600))
	if output := Must(execute(t, append(args, "--checkpoint="+file)...)); strings.Count(output, "\nepoch") != 1 {
		t.Fatalf("it did not train for one more epoch:\n%s", output)
	}
	// The file may be from another instruction set, whose last bits differ.
	if got, want := trained(t, append(args, "--checkpoint="+file)...), trained(t, args...); math.Abs(got.Loss/want.Loss-1) > 2e-3 {
		t.Errorf("the resumed run gave %+v, and an unbroken one %+v", got, want)
	}
}
