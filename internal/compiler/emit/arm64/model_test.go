package arm64

import (
	"flag"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/ops/hostkernels"
	"github.com/accel/accel/internal/ops/kernels"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/kernel"
)

var (
	mca     = flag.String("mca", "llvm-mca", "the program that models a core; that of an old LLVM lacks the Neoverse cores")
	mcaCore = flag.String("mca.core", "neoverse-v2", "the core")
)

var (
	backwardBranch = regexp.MustCompile(`^b\.lt #-(\d+)$`)
	totalCycles    = regexp.MustCompile(`Total Cycles: +(\d+)`)
	counterStep    = regexp.MustCompile(`^add (x\d+), (x\d+), #(\d+)$`)
)

// innerLoop is one that holds no other.
type innerLoop struct {
	lines    []string
	elements int // in a round
}

func innerLoops(lines []string) (loops []innerLoop) {
	for end, line := range lines {
		branch := backwardBranch.FindStringSubmatch(line)
		if branch == nil {
			continue
		}
		loop := innerLoop{lines: lines[end-Must(strconv.Atoi(branch[1]))/4 : end+1]}
		for _, line := range loop.lines {
			if step := counterStep.FindStringSubmatch(line); step != nil && step[1] == step[2] {
				loop.elements = Must(strconv.Atoi(step[3]))
			}
		}
		if !slices.ContainsFunc(loop.lines[:len(loop.lines)-1], backwardBranch.MatchString) {
			loops = append(loops, loop)
		}
	}
	return loops
}

// BenchmarkModel runs nothing. It reports the cycles that llvm-mca's model of a core gives an element in each kernel's
// widest loop, with every access in the first cache and no branch taken. With -v it prints the loop.
func BenchmarkModel(b *testing.B) {
	NeedPrograms(b, *mca)
	for _, k := range []*kernel.Kernel{
		kernels.AddKernel.For(dtype.F32), kernels.AddKernel.For(dtype.F64), kernels.ExpKernel.For(dtype.F32),
		kernels.GELUKernel.For(dtype.F32), kernels.ConvertKernel.For(dtype.BF16, dtype.F32), kernels.ConvertKernel.For(dtype.F32, dtype.F16),
	} {
		b.Run(k.String(), func(b *testing.B) {
			var l listing
			compileInto(b, &l, k, usualLayout(), NEON{}.Target())
			model(b, widest(innerLoops(l.lines)))
		})
	}

	// Softmax finds a row's peak, adds up its exponentials, and scales them.
	var l listing
	target := NEON{}.Target()
	target.Reassociates = true
	compileInto(b, &l, hostkernels.SoftmaxKernel.For(dtype.F32), usualLayout(), target)
	for _, pass := range []struct{ name, has, lacks string }{{"peak", "fmax v", "fmla"}, {"sum", `(?s)fsub v.*fmla.*str q.*fadd v`, "^$"}, {"scale", "fmul v", "fmla"}} {
		b.Run("Softmax[f32]/"+pass.name, func(b *testing.B) {
			has, lacks := regexp.MustCompile(pass.has), regexp.MustCompile(pass.lacks)
			model(b, widest(slices.DeleteFunc(innerLoops(l.lines), func(loop innerLoop) bool {
				text := strings.Join(loop.lines, "\n")
				return !has.MatchString(text) || lacks.MatchString(text)
			})))
		})
	}
}

func widest(loops []innerLoop) innerLoop {
	return slices.MaxFunc(loops, func(x, y innerLoop) int { return x.elements - y.elements })
}

func model(b *testing.B, loop innerLoop) {
	const rounds = 200
	source := strings.Join(loop.lines, "\n") + "\n"
	if testing.Verbose() {
		b.Log("\n" + source)
	}
	command := exec.CommandContext(b.Context(), *mca, "-mtriple=aarch64", "-mcpu="+*mcaCore, "-iterations="+strconv.Itoa(rounds))
	command.Stdin = strings.NewReader(source)
	output, err := command.CombinedOutput()
	if err != nil || strings.Contains(string(output), "not a recognized processor") {
		b.Fatalf("%v\n%.500s", err, output)
	}
	cycles := Must(strconv.Atoi(string(totalCycles.FindSubmatch(output)[1])))
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(cycles)/rounds/float64(loop.elements), "cycles/element")
	b.ReportMetric(float64(len(loop.lines))/float64(loop.elements), "instructions/element")
}
