package amd64

import (
	"fmt"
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
	"github.com/accel/accel/internal/compiler/ssa"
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

// awkwardLayout has large arrays. Every second is strided, and each is stored narrow if it can be.
func awkwardLayout(k *kernel.Kernel) *lower.Layout {
	layout := &lower.Layout{Rank: 3}
	for i, p := range k.Params() {
		layout.Operands[i].Form = [...]lower.Form{lower.Contiguous, lower.Strided}[i%2]
		layout.Operands[i].Traffic = ssa.Overwritten
		if p.Role == kernel.Element && p.DType == dtype.F32 {
			layout.Operands[i].Storage = dtype.F16
		}
	}
	return layout
}

func vectorised(t testing.TB, k *kernel.Kernel, layout *lower.Layout, set InstructionSet) *ssa.Func {
	fn, err := lower.Kernel(k, layout)
	OK(t, err)
	fn = vectoriser.Vectorise(fn, set.Target())
	OK(t, fn.Verify())
	return fn
}

var disassembled = regexp.MustCompile(`(?m)^ *([0-9a-f]+):\t(?:rex |lock |\{evex\} )?(\S+) *(.*)`)

// An instruction that is encoded wrongly is read as another, or with another length, which moves all that follow.
func TestEveryBuiltInKernelCompilesToWhatADisassemblerReads(t *testing.T) {
	for _, set := range []InstructionSet{AVX2, AVX512} {
		t.Run(set.String(), func(t *testing.T) { testDisassembly(t, set) })
	}
}

func testDisassembly(t *testing.T, set InstructionSet) {
	var text []byte
	type placed struct {
		offset int
		inst   *inst
	}
	var listing []placed
	for i, k := range slices.Concat(slices.Concat(kernels.AllKernels, testkernels.AllKernels)...) {
		layouts := []*lower.Layout{usualLayout(), awkwardLayout(k)}
		if !Exhaustive() {
			layouts = layouts[i%2:][:1]
		}
		for _, layout := range layouts {
			a := assembler{observe: func(offset int, in inst) { listing = append(listing, placed{len(text) + offset, &in}) }}
			newSelector(vectorised(t, k, layout, set), set).assemble(&a)
			text = append(text, a.text...)
		}
	}

	NeedPrograms(t, "objdump")
	path := filepath.Join(t.TempDir(), "code")
	OK(t, os.WriteFile(path, text, 0o600))
	output, err := exec.CommandContext(t.Context(), "objdump", "-D", "-b", "binary", "-m", "i386:x86-64", "-M", "intel", "--no-show-raw-insn", path).Output()
	Need(t, err) // one for another architecture does not know this
	type line struct{ name, operands string }
	lines := map[int]line{}
	for text := range strings.Lines(string(output)) {
		if match := disassembled.FindStringSubmatch(text); match != nil {
			lines[int(Must(strconv.ParseInt(match[1], 16, 64)))] = line{match[2], match[3]}
		}
	}
	for _, p := range listing {
		if read := lines[p.offset]; !isSpelling(read.name, p.inst.op) || !hasOperands(read.operands, p.inst) {
			t.Fatalf("at %#x, %s %+v is read as %q", p.offset, p.inst.op.name, *p.inst, read)
		}
	}
}

var generalNames = [...]string{"ax", "cx", "dx", "bx", "sp", "bp", "si", "di", "8", "9", "10", "11", "12", "13", "14", "15"}

// hasOperands reports whether a disassembler's text names each register of an instruction, and its displacement.
func hasOperands(text string, in *inst) bool {
	if in.op == sfence {
		return text == ""
	}
	found := strings.Contains(text, "{z}") == in.zeroes
	in.registers(func(r *reg, _ access) {
		name := fmt.Sprint("k", number(*r))
		switch {
		case *r < ymm0 && in.op.byteRegister, *r < ymm0 && in.op == setcc, *r < ymm0 && in.op == movzx8:
			name = strings.TrimSuffix(generalNames[number(*r)], "x")
		case *r < ymm0:
			name = generalNames[number(*r)]
		case *r < k0:
			name = fmt.Sprint("mm", number(*r))
		}
		found = found && strings.Contains(text, name)
	})
	if in.m.base != none && in.m.disp != 0 {
		found = found && strings.Contains(text, fmt.Sprintf("%+#x]", in.m.disp))
	}
	return found
}

// isSpelling allows for the condition or the predicate that a disassembler puts in a name.
func isSpelling(name string, op *opcode) bool {
	for _, stem := range []string{"vcmp", "vpcmp"} {
		if suffix, isComparison := strings.CutPrefix(op.name, stem); isComparison {
			return strings.HasPrefix(name, stem) && strings.HasSuffix(name, suffix)
		}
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
				Must(AVX512.Compile(vectorised(b, k, usualLayout(), AVX512)))
			}
		})
	}
}
