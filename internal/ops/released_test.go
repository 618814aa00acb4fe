package ops_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/internal/testing/opcases"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/kernel"
)

// signatureOf returns all that a plugin's own form of a kernel relies on, but for the name.
func signatureOf(k *kernel.Kernel) string {
	text := fmt.Sprint(k.GroupSize())
	for _, p := range k.Params() {
		role := []string{kernel.Uniform: "uniform", kernel.Element: "element", kernel.Slice: "slice"}[p.Role]
		text += fmt.Sprintf("; %s %s %s", p.Name, p.DType, role)
		if p.Write {
			text += " written"
		}
	}
	return text
}

// readSignatures reads a release's list, which has a line for each kernel: its name, a tab and its signature.
func readSignatures(path string) map[string]string {
	signatures := map[string]string{}
	for line := range strings.Lines(string(Must(os.ReadFile(path)))) {
		name, signature, _ := strings.Cut(strings.TrimSpace(line), "\t")
		signatures[name] = signature
	}
	return signatures
}

// A plugin that overrides a kernel by name must never be given another list of arguments.
func TestAReleasedNameKeepsItsArguments(t *testing.T) {
	compared := 0
	for _, path := range Must(filepath.Glob("testdata/kernels-*.tsv")) {
		released := readSignatures(path)
		for _, k := range slices.Concat(kernels.AllKernels...) {
			want, ok := released[k.String()]
			if !ok {
				continue
			}
			compared++
			if got := signatureOf(k); got != want {
				t.Errorf("%s was released as\n%s\nand is now\n%s\nGive the kernel a new name.", k, want, got)
			}
		}
	}
	if compared == 0 {
		t.Error("no released kernel was found")
	}
}

func TestADeviceThatTellsNoLimitsKeepsTheFirstReleasesKernels(t *testing.T) {
	released, b := readSignatures("testdata/kernels-v1.tsv"), pose(untold)
	operations := strings.Fields(string(Must(os.ReadFile("testdata/operations-v1.txt"))))
	opcases.Run(t, b.device(), slices.DeleteFunc(opcases.All(), func(c opcases.Case) bool {
		isLater := regexp.MustCompile(`^sized|^mixed|-lengths-`).MatchString(c.Label) // types and options that it refused
		return !slices.Contains(operations, c.Op) || isLater
	}))
	for _, l := range b.take() {
		if _, ok := released[l.kernel.String()]; !ok {
			t.Fatalf("an operation of the first release launched %s; plan that only for a device that tells its limits", l.kernel)
		}
	}
}
