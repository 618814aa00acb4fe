package amd64

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/compiler/lower"
	vectoriser "github.com/accel/accel/internal/compiler/vector"
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/internal/ops/testkernels"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/kernel"
)

// usualLayout is that of contiguous arrays of everyday sizes.
func usualLayout() *lower.Layout {
	layout := &lower.Layout{Count: lower.Small}
	for i := range layout.Operands {
		layout.Operands[i].Size = lower.Small
	}
	return layout
}

// awkwardLayout has every element argument strided, and stored narrow if it can be.
func awkwardLayout(k *kernel.Kernel) *lower.Layout {
	layout := &lower.Layout{Rank: 3}
	for i, p := range k.Params() {
		layout.Operands[i].Form = lower.Strided
		if p.Role == kernel.Element && p.DType == dtype.F32 {
			layout.Operands[i].Storage = dtype.F16
		}
	}
	return layout
}

func compile(t testing.TB, k *kernel.Kernel, layout *lower.Layout) *Code {
	fn, err := lower.Kernel(k, layout)
	OK(t, err)
	fn = vectoriser.Vectorise(fn, Lanes)
	OK(t, fn.Verify())
	return Compile(fn)
}

var disassembled = regexp.MustCompile(`(?m)^ *([0-9a-f]+):\t(?:rex |lock )?(\S+)`)

// An instruction that is encoded wrongly is read as another, or with another length, which moves all that follow.
func TestEveryBuiltInKernelCompilesToWhatADisassemblerReads(t *testing.T) {
	var text []byte
	var listing []placed
	for i, k := range slices.Concat(slices.Concat(kernels.AllKernels, testkernels.AllKernels)...) {
		layouts := []*lower.Layout{usualLayout(), awkwardLayout(k)}
		if !Exhaustive() {
			layouts = layouts[i%2:][:1]
		}
		for _, layout := range layouts {
			code := compile(t, k, layout)
			for _, p := range code.listing {
				listing = append(listing, placed{len(text) + p.offset, p.op})
			}
			text = append(text, code.Text[:code.poolOffset]...)
		}
	}

	NeedPrograms(t, "objdump")
	path := filepath.Join(t.TempDir(), "code")
	OK(t, os.WriteFile(path, text, 0o600))
	output, err := exec.CommandContext(t.Context(), "objdump", "-D", "-b", "binary", "-m", "i386:x86-64", "-M", "intel", "--no-show-raw-insn", path).Output()
	Need(t, err) // one for another architecture does not know this
	names := map[int]string{}
	for line := range strings.Lines(string(output)) {
		if match := disassembled.FindStringSubmatch(line); match != nil {
			names[int(Must(strconv.ParseInt(match[1], 16, 64)))] = match[2]
		}
	}
	for _, p := range listing {
		if name := names[p.offset]; !isSpelling(name, p.op) {
			t.Fatalf("at %#x, %s is read as %q", p.offset, p.op.name, name)
		}
	}
}

// isSpelling allows for the condition or the predicate that a disassembler puts in a name.
func isSpelling(name string, op *opcode) bool {
	if suffix, isComparison := strings.CutPrefix(op.name, "vcmp"); isComparison {
		return strings.HasPrefix(name, "vcmp") && strings.HasSuffix(name, suffix)
	}
	return name == op.name || op.conditional && strings.HasPrefix(name, op.name)
}

func BenchmarkCompile(b *testing.B) {
	for _, k := range []*kernel.Kernel{
		kernels.AddKernel.For(dtype.F32), kernels.GELUBackwardKernel.For(dtype.F32), kernels.PowKernel.For(dtype.F64),
		kernels.LayerNormKernel.For(dtype.BF16), kernels.AttentionKernel.For(dtype.F64),
	} {
		b.Run(k.String(), func(b *testing.B) {
			for b.Loop() {
				compile(b, k, usualLayout())
			}
		})
	}
}
