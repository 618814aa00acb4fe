package arm64

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/compiler/emit/machine"
	"github.com/accel/accel/internal/compiler/lower"
	"github.com/accel/accel/internal/compiler/ssa"
	vectoriser "github.com/accel/accel/internal/compiler/vector"
	"github.com/accel/accel/internal/ops/hostkernels"
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/internal/ops/testkernels"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/kernel"
)

var placeholder = regexp.MustCompile(`[XWVQDSH][dnma]|[ICLP]`)

// spell returns an instruction as an assembler reads it. A label or a constant is so many bytes from it.
func spell(in inst, distance int) string {
	return placeholder.ReplaceAllStringFunc(in.op.syntax, func(name string) string {
		switch name {
		case "I":
			return fmt.Sprint(in.imm)
		case "C":
			return conditionNames[in.imm]
		case "L", "P":
			return fmt.Sprint("#", distance)
		}
		r := [...]reg{in.d, in.n, in.m, in.a}[strings.Index("dnma", name[1:])]
		return fmt.Sprint(strings.ToLower(name[:1]), number(r))
	})
}

// listing is instructions, both as text and as this package encodes them.
type listing struct {
	lines []string
	text  []byte
}

// add takes the instructions that an assembler has encoded and linked.
func (l *listing) add(insts []inst, a *assembler) {
	for i, in := range insts {
		target := len(a.text) + int(in.imm)
		if in.op.toLabel {
			target = a.labels[in.imm]
		}
		l.lines = append(l.lines, spell(in, target-4*i))
	}
	l.text = append(l.text, a.text[:4*len(insts)]...)
}

// check has LLVM's assembler encode the text.
func (l *listing) check(t *testing.T, features string) {
	NeedPrograms(t, "llvm-mc")
	var complaints strings.Builder
	assemble := exec.CommandContext(t.Context(), "llvm-mc", "-triple=aarch64-linux", "-filetype=obj", "-mattr="+features)
	assemble.Stdin, assemble.Stderr = strings.NewReader(strings.Join(l.lines, "\n")+"\n"), &complaints
	object, err := assemble.Output()
	if err != nil {
		t.Fatalf("%v\n%.3000s", err, complaints.String())
	}
	wanted := Must(Must(elf.NewFile(bytes.NewReader(object))).Section(".text").Data())
	Equal(t, len(l.text), len(wanted))
	for i, line := range l.lines {
		if got, want := binary.LittleEndian.Uint32(l.text[4*i:]), binary.LittleEndian.Uint32(wanted[4*i:]); got != want {
			t.Fatalf("%s is encoded as %08X, want %08X", line, got, want)
		}
	}
}

func TestEveryOpcodeIsEncodedAsAnAssemblerDoes(t *testing.T) {
	immediates := []int64{4095, 4095 << 12, 0xFFFF, 0xFF00, -0xF1, 1008, 32760, 65520}
	for n := range int64(64) {
		immediates = append(immediates, n, 1<<n, 1<<n-1, -1<<n)
	}
	var insts []inst
	for _, op := range opcodes {
		in := inst{op: op}
		for _, name := range placeholder.FindAllString(op.syntax, -1) {
			if len(name) == 2 {
				i := strings.Index("dnma", name[1:])
				*[...]*reg{&in.d, &in.n, &in.m, &in.a}[i] = x0 + [...]reg{17, 22, 27, 13}[i]
			}
		}
		if op.field == nil || op.toLabel || op.toPool {
			insts = append(insts, in)
			continue
		}
		before := len(insts)
		for _, in.imm = range immediates {
			isWord := strings.Contains(op.syntax, "Wn, #I")
			if op.takes(in.imm) && (!isWord || in.imm == int64(int32(in.imm))) {
				insts = append(insts, in)
			}
		}
		Equal(t, len(insts) > before, true, op.syntax+" takes an immediate")
	}
	a := &assembler{labels: []int{400}}
	for _, in := range insts {
		a.add(in)
	}
	a.link()
	var l listing
	l.add(insts, a)
	l.check(t, "+lse")
}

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
		if p.Role == kernel.Element && p.DType == dtype.F32 {
			layout.Operands[i].Storage = dtype.F16
		}
	}
	return layout
}

// compileInto adds a kernel's instructions to a listing.
func compileInto(t testing.TB, l *listing, k *kernel.Kernel, layout *lower.Layout, target ssa.Target) {
	fn := vectoriser.Vectorise(Must(lower.Kernel(k, layout)), target)
	OK(t, fn.Verify())
	var insts []inst
	a := &assembler{observe: func(in inst) { insts = append(insts, in) }}
	Must(NEON{}.compile(fn, a))
	l.add(insts, a)
}

func TestEveryBuiltInKernelCompilesToArmv8AndLeavesGosRegistersAlone(t *testing.T) {
	var l listing
	for i, k := range slices.Concat(slices.Concat(kernels.AllKernels, hostkernels.AllKernels, testkernels.AllKernels)...) {
		layouts := []*lower.Layout{usualLayout(), awkwardLayout(k)}
		if !Exhaustive() {
			layouts = layouts[i%2:][:1]
		}
		for _, layout := range layouts {
			compileInto(t, &l, k, layout, NEON{}.Target())
		}
	}
	reserved := regexp.MustCompile(`[xw](18|28|29|30|31)\b`)
	for _, line := range l.lines {
		if reserved.MatchString(line) {
			t.Fatalf("%s names a register that is not the code's", line)
		}
	}
	l.check(t, "")
}

func TestAFunctionBeyondTheReachOfItsInstructionsIsRefused(t *testing.T) {
	b := ssa.NewBuilder("large", lanes)
	own := &ssa.Array{Storage: ssa.StoredU8, Space: ssa.Private, Len: addReach}
	out := &ssa.Array{Storage: ssa.StoredU8}
	b.Access(ssa.Clear, own, false)
	b.Store(out, b.Int(ssa.I64, 0), b.Load(own, b.Input(ssa.Source{Kind: ssa.Begin}, ssa.I64, ssa.SmallRange)))
	Fails(t, ErrorOf(NEON{}.Compile(b.Finish())), nil, fmt.Sprint("its arrays would take ", addReach+machine.InputsOffset+64, " bytes"))

	b = ssa.NewBuilder("long", lanes)
	for i := range branchReach / 8 { // each takes two instructions
		b.Store(out, b.Int(ssa.I64, 0), b.Int(ssa.I32, int64(i%2)))
	}
	Fails(t, ErrorOf(NEON{}.Compile(b.Finish())), nil, "a branch reaches 1048576")
}
