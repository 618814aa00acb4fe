package gen_test

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/accel/accel"
	_ "github.com/accel/accel/backend/opencl"
	"github.com/accel/accel/internal/compiler/gen"
	"github.com/accel/accel/internal/host/cc"
	"github.com/accel/accel/internal/host/jit"
	"github.com/accel/accel/internal/host/simd"
	"github.com/accel/accel/internal/testing/standin"
	. "github.com/accel/accel/internal/testing/testenv"
)

var (
	kernelSeed  = flag.Uint64("kernels.seed", 1, "the seed of the random kernels")
	kernelCount = flag.Int("kernels.count", 0, "how many random kernels to compare (default: 3, or 18 with ACCEL_TEST_ALL)")
	kernelPaths = flag.String("kernels.on", "cpu/jit cpu/go cpu/cc opencl/opencl cuda/ptx cuda/nvrtc hip/hiprtc", "the devices and compile backends to run them on")
)

// The program in testdata runs each kernel as plain Go, as machine code, as its generated loop, as host C, as OpenCL C, and on the
// vendors' stand-ins. That of mlu is left to the conformance suite, since it has no float64.
func TestRandomKernelsMatchGo(t *testing.T) {
	count := cmp.Or(*kernelCount, Effort(3, 18)) // three are one of each kind
	source := randomKernels(*kernelSeed, count)
	program := buildWith(t, "user", "testdata/compare.go.txt", source)
	for path := range strings.FieldsSeq(*kernelPaths) {
		t.Run(path, func(t *testing.T) {
			prepare(t, path)
			output, err := Command(t, program, path).CombinedOutput()
			if err != nil || !strings.HasPrefix(string(output), fmt.Sprint(count, " kernels agree")) {
				t.Fatalf("%v\n%s\n%s", err, output, source)
			}
			t.Logf("%s", output)
		})
	}
}

// buildWith generates some kernels in a module of that name, and returns the program made of them and a main file.
func buildWith(t *testing.T, module, main, kernels string) string {
	dir := moduleNamed(t, module, map[string]string{
		"main.go": string(Must(os.ReadFile(main))), "kernels.go": kernels, "library/library.go": string(Must(os.ReadFile("testdata/library.go.txt"))),
	})
	if err := gen.Write(dir, gen.Options{}); err != nil {
		t.Fatalf("%v\n%s", err, kernels)
	}
	program := filepath.Join(dir, "compare.exe")
	const unfused = "-gcflags=-d=fmahash=qn" // on arm64 Go would fuse a*b + c, where the kernels are called as plain functions
	build := exec.CommandContext(t.Context(), "go", "build", unfused, "-ldflags=-s", "-o", program)
	build.Dir = dir
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s\n%s", err, output, kernels)
	}
	return program
}

// run runs a program that buildWith has made, in its module's folder.
func run(t *testing.T, program string, args ...string) (string, error) {
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir = filepath.Dir(program)
	output, err := cmd.CombinedOutput()
	return string(output), err
}

// prepare sets up the driver of a path such as "cuda/ptx", or skips the test.
func prepare(t *testing.T, path string) {
	switch backend, compileBackend, _ := strings.Cut(path, "/"); {
	case compileBackend == "jit":
		needMachineCode(t)
	case compileBackend == "cc":
		Need(t, ErrorOf(cc.Find()))
	case backend == "opencl":
		Sweep(t, "the driver takes seconds over each kernel")
		Need(t, Must(accel.LookupAccelerator(backend)).Unavailable())
	case backend != "cpu":
		Sweep(t, "the stand-in takes seconds over each kernel")
		standin.Install(t, backend)
	}
}

// needMachineCode skips a test on a machine that cannot run it, which no installing would mend.
func needMachineCode(t *testing.T) {
	if err := jit.Unavailable(Must(simd.Choose(""))); err != nil {
		t.Skipf("there is no machine code: %v", err)
	}
}

var (
	integers = []string{"int32", "int64", "uint8", "int", "uint32", "uint64", "int8", "int16", "uint16"}
	floats   = []string{"float32", "float64"}
	numbers  = slices.Concat(integers, floats)
)

// author writes random kernels. Every operator has an operand that is not a constant, so that Go's compiler
// refuses none.
type author struct {
	*rand.Rand
	strings.Builder
	names   int
	helpers []helper

	vars     map[string][]string // those in scope, by type; each type has one
	arrays   []array
	numbers  []string
	labels   []string // of the loops around
	mayFault bool
}

type helper struct{ name, first, second, result string }

type array struct {
	name, element string
	writable      bool
}

func randomKernels(seed uint64, count int) string {
	a := &author{Rand: rand.New(rand.NewPCG(seed, 0))}
	a.line(`package main
import ("math"; "math/bits"; "github.com/accel/accel/dtype"; k "github.com/accel/accel/kernel"; "user/library")
var _, _, _ = math.Pi, bits.UintSize, library.Primes
var lookup = [2][5]int32{{1, -2, 3, math.MaxInt32}, {4: math.MinInt32}}
type record[A, B any] struct { a A; rest [2]struct{ b B } }
func (r *record[A, B]) put(i int, b B) A { r.rest[i&1].b = b; return r.a }
func (r record[A, B]) turned() record[A, B] { r.rest[0], r.rest[1] = r.rest[1], r.rest[0]; return r }
func exchange[T any](p *T, value T) T { old := *p; *p = value; return old }
const seven, third = 7, 1.0 / 3
var _ dtype.Float16
func swapped[A, B any](a A, b B) (B, A) { return b, a }
func bump(p *int64, by int64) { *p = *p*3 + by }
func store(x []int64, i int, value int64) int64 { old := x[i]; x[i] = value; return old }`)
	for range 5 {
		a.helper()
	}
	var table []string
	for i := range count {
		a.mayFault = i%6 == 1
		name := fmt.Sprint("K", i)
		if i%3 == 2 {
			a.group(name)
			table = append(table, fmt.Sprintf("{kernel: %sKernel, group: %[1]s},", name))
		} else {
			instance := pick(a, "float32", "float64", "int64", "int32", "uint8")
			a.elementwise(name)
			table = append(table, fmt.Sprintf("{kernel: %sKernel.For(dtype.Of[%s]()), element: %[1]s[%[2]s], mayFault: %v},", name, instance, a.mayFault))
		}
	}
	a.line("var subjects = []subject{\n%s\n}", strings.Join(table, "\n"))
	return a.String()
}

func pick[T any](a *author, choices ...T) T { return choices[a.IntN(len(choices))] }

func (a *author) line(format string, args ...any) { fmt.Fprintf(a, format+"\n", args...) }

func (a *author) fresh() string {
	a.names++
	return fmt.Sprint(pick(a, "v", "long", "é", "float"), "_", a.names)
}

// begin declares a variable of each type, from an integer and a float.
func (a *author) begin(integer, float string, types ...string) {
	a.vars, a.numbers = map[string][]string{}, slices.Concat(numbers, types)
	for i, t := range a.numbers {
		name := a.fresh()
		a.vars[t] = []string{name}
		switch {
		case t == "T":
			a.line("%s := k.Convert[T](%s)", name, pick(a, integer, float))
		case slices.Contains(floats, t):
			a.line("%s := %s(%s)", name, t, float)
		default:
			a.line("%s := %s(%s >> %d)", name, t, integer, i%2*8)
		}
	}
	a.vars["bool"] = []string{a.fresh()}
	a.line("var %s bool", a.vars["bool"][0])
}

// digests returns an int64 and a float64 that depend on every variable in scope.
func (a *author) digests() (integer, float string) {
	integer, float = "k.Convert[int64]("+a.vars["bool"][0]+")", "float64(0)"
	for _, t := range a.numbers {
		for _, name := range a.vars[t] {
			if slices.Contains(integers, t) {
				integer = fmt.Sprintf("(%s*31 + int64(%s))", integer, name)
			} else {
				integer = fmt.Sprintf("(%s*31 + k.Convert[int64](%s) + k.Saturate[int64](1e9/float64(%[2]s)))", integer, name)
				float = fmt.Sprintf("float64(%s)", name)
			}
		}
	}
	return integer, float
}

func (a *author) helper() {
	h := helper{a.fresh(), pick(a, integers...), pick(a, floats...), pick(a, numbers...)}
	a.line("func %s(n %s, x %s) %s {", h.name, h.first, h.second, h.result)
	a.begin("int64(n)", "x")
	a.stmts(2, 1)
	integer, _ := a.digests()
	a.line("if %s&1 == 0 { return %s }\nreturn %s\n}", integer, a.expr(h.result, 2), a.expr(h.result, 2))
	a.helpers = append(a.helpers, h)
}

func (a *author) elementwise(name string) {
	a.line("//accel:elementwise uniform=u\nfunc %s[T k.Number](i k.Index, n, m int64, x, y float64, sum *int64, table []int32, u int) (int64, float64) {", name)
	a.begin("n", "x", "T")
	a.vars["int64"], a.vars["float64"], a.vars["int"] = append(a.vars["int64"], "m"), append(a.vars["float64"], "y"), append(a.vars["int"], "u")
	a.line("var own [5]int64\nu += int(i)")
	a.arrays = []array{{"table", "int32", false}, {"own", "int64", true}}
	a.stmts(kernelLength(a.mayFault), 2)
	a.line("old := store(own[:], %s, %s)\nbump(sum, old+own[4])", a.index("own"), a.expr("int64", 2))
	integer, float := a.digests()
	a.line("return %s, %s\n}", integer, float)
	a.arrays = nil
}

// kernelLength keeps a kernel that may fault short, so that many of its elements do not.
func kernelLength(mayFault bool) int {
	if mayFault {
		return 3
	}
	return 8
}

// group writes a kernel whose items each write their own element of one shared array and read any of the other.
func (a *author) group(name string) {
	a.line("//accel:group size=16\nfunc %s(g k.Group, out, n []int64, x []float64, totals []int64) {", name)
	a.line("var ping, pong [16]int64\nvar counts [3]int32\nfirst := g.Index * g.Size")
	shared, float, extreme := pick(a, numbers[4:]...), pick(a, floats...), pick(a, "Min", "Max")
	a.line("var shares [16]%s\nvar peaks [2]%s\nvar figure int64", shared, float)
	phase := func(read, written string) {
		a.line("for item := range g.Size {")
		a.begin("(n[first+item] + "+read+"[(item+5)%16])", "x[first+item]")
		a.arrays = []array{{read, "int64", false}, {"x", "float64", false}}
		a.stmts(3, 1)
		a.line("if %s && item&3 == 1 { continue }", a.expr("bool", 1))
		integer, _ := a.digests()
		a.line("%s[item] += %s", written, integer)
		a.line("k.AtomicAdd(totals, 0, %s)", a.expr("int64", 1))
		a.line("k.AtomicMin(totals, 1, %s)\nk.AtomicMax(totals, 2, %s)\nk.AtomicAdd(counts[:], item%%3, %s)", a.expr("int64", 1), a.expr("int64", 1), a.expr("int32", 1))
		a.line("k.Atomic%s(peaks[:], item&1, %s)\nshares[item] = %s\n}", extreme, a.expr(float, 1), a.expr(shared, 2))
		a.line("figure = figure*3 + k.Saturate[int64](float64(k.Group%s(g, shares[:])) * 64)", pick(a, "Sum", "Min", "Max", "Scan"))
	}
	phase("pong", "ping")
	a.line("for round := range 1 + g.Index%%3 + g.Count%%2 {\nvar seen [16]int64")
	phase("ping", "seen")
	a.line("if seen[round]&1 == 0 || counts[1] > 0 {")
	phase("seen", pick(a, "ping", "pong"))
	a.line("}\n}\nfor item := range g.Size { out[first+item] = ping[15-item]*3 + pong[item^1] + int64(counts[item%%3]) + figure + k.Convert[int64](shares[item]) + k.Convert[int64](peaks[item&1]) }\n}")
	a.arrays = nil
}

func (a *author) stmts(count, depth int) {
	for range count {
		a.stmt(depth)
	}
}

// block gives its statements a variable of their own, which may hide another.
func (a *author) block(depth int) {
	t := pick(a, a.numbers...)
	outer, name := a.vars[t], pick(a, a.fresh(), a.vars[t][0])
	a.line("%s := %s", name, a.expr(t, 2))
	a.vars[t] = append(slices.Clone(outer), name)
	a.stmts(1+a.IntN(2), depth-1)
	a.vars[t] = outer
	a.line("%s ^= k.Saturate[int64](float64(%s))", a.vars["int64"][len(a.vars["int64"])-1], name)
}

func (a *author) stmt(depth int) {
	t := pick(a, a.numbers...)
	target := pick(a, a.vars[t]...)
	switch choice := a.IntN(10+4*min(depth, 1)) - 3; {
	case choice < 0:
		a.composite(t, target)
	case choice == 0:
		a.line("%s %s= %s", target, pick(a, "+", "-", "*"), a.expr(t, 2))
	case choice == 1:
		a.line("%s%s; %s = %s", target, pick(a, "++", "--"), a.vars["bool"][0], a.expr("bool", 2))
	case choice == 2:
		first, second := pick(a, "int32", "uint8", "int64"), pick(a, floats...)
		a.line("%s, %s = swapped(%s, %s)", pick(a, a.vars[second]...), pick(a, a.vars[first]...), a.expr(first, 1), a.expr(second, 1))
	case choice == 3 && len(a.arrays) > 1 && a.arrays[1].writable:
		a.line("own[%s], %s = %s, %s", a.index("own"), target, a.expr("int64", 2), a.expr(t, 1))
	case choice == 4 && len(a.labels) > 0:
		a.line("if %s { %s %s }", a.expr("bool", 1), pick(a, "break", "continue"), pick(a, "", pick(a, a.labels...)))
	case choice < 7:
		a.line("%s = %s", target, a.expr(t, 3))
	case choice == 7:
		a.line("if %s {", a.expr("bool", 2))
		a.block(depth)
		a.line("} else if %s {", a.expr("bool", 1))
		a.block(depth)
		a.line("}")
	case choice == 8:
		a.line("switch %s & 3 {\ncase 0, 3:", a.expr(pick(a, integers...), 1))
		a.block(depth)
		a.line("default:\nif %s { break }", a.expr("bool", 1))
		a.block(depth)
		a.line("case 1:\n}")
	default:
		a.loop(depth)
	}
}

// composite writes a statement that takes a variable through a pointer, a struct, a slice or a generator.
func (a *author) composite(t, target string) {
	name, other := a.fresh(), pick(a, numbers...)
	switch choice := a.IntN(5); {
	case choice == 0:
		a.line("%s := &%s\n*%[1]s -= %[3]s", name, target, a.expr(t, 1))
	case choice == 1:
		a.line("%s := exchange(&%s, %s)\n%[2]s += %[1]s", name, target, a.expr(t, 1))
	case choice == 2:
		a.line("%s := record[%s, %s]{a: %s}", name, other, t, a.expr(other, 1))
		a.line("%s = %s.put(%s, %s)", pick(a, a.vars[other]...), name, a.expr("int", 0), a.expr(t, 1))
		a.line("%s = %s.turned().rest[%s&1].b", target, name, a.expr("uint8", 0))
	case choice == 3 && a.arrays != nil:
		array := pick(a, a.arrays...)
		a.line("for i, v := range %s[%s:][:%s&1] { %s += %s(k.Convert[int16](v)) - %[5]s(i) }", array.name, a.index(array.name), a.expr("int", 0), target, t)
	default:
		a.line("%s := k.Random{Key: %s}.Stream(%s)\n%s ^= %[1]s.Uint32()", name, a.expr("int64", 0), a.expr("int", 0), pick(a, a.vars["uint32"]...))
	}
}

func (a *author) loop(depth int) {
	counter, label := a.fresh(), a.fresh()
	a.line("%s:", label)
	if a.IntN(2) == 0 {
		a.line("for %s := range %s & 3 {", counter, a.expr("int", 1))
	} else {
		a.line("for %s, limit := 0, 9; %[1]s < limit; %[1]s, limit = %[1]s+2, limit-1 {", counter)
	}
	a.line("%s += %s\nif false { continue %s }", a.vars["int"][0], counter, label) // Go refuses a label that is not used
	a.labels = append(a.labels, label)
	a.block(depth)
	a.labels = a.labels[:len(a.labels)-1]
	a.line("}")
}

func (a *author) index(name string) string {
	if a.mayFault && a.IntN(2) == 0 {
		return fmt.Sprintf(pick(a, "int(%s) %% 6", "k.Bound(int(%s)&7, 5)"), a.expr(pick(a, integers...), 0))
	}
	return fmt.Sprintf("int(uint32(%s)) %% len(%s)", a.expr(pick(a, integers...), 0), name)
}

func (a *author) operand(t string, depth int) string {
	switch {
	case a.IntN(4) > 0:
		return a.expr(t, depth)
	case slices.Contains(floats, t):
		return pick(a, "third", "-2.5", "1e30", "0x1p-140", "16777217", "k.Inf["+t+"]()")
	case t == "int32" || t == "int64":
		return pick(a, "-1", "-2147483648", "2147483647", "seven")
	case t == "uint32" || t == "uint64":
		return pick(a, "4294967295", "1 << 31", "seven")
	}
	return pick(a, "1", "seven", "127")
}

func (a *author) expr(t string, depth int) string {
	if depth == 0 {
		return pick(a, a.vars[t]...)
	}
	if t == "bool" {
		return a.condition(depth - 1)
	}
	x, y := a.expr(t, depth-1), "("+a.operand(t, depth-1)+")"
	switch choice := a.IntN(14); {
	case choice < 2:
		return fmt.Sprintf("(%s %s %s)", x, pick(a, "+", "-", "*"), y)
	case choice == 2:
		return pick(a, "min(", "max(", "k.Select("+a.expr("bool", depth-1)+", ") + x + ", " + y + ")"
	case choice < 5:
		return a.converted(t, depth-1)
	case t == "T":
		return "k.Abs(" + x + ")"
	case choice == 5:
		for _, h := range a.helpers {
			if h.result == t {
				return fmt.Sprintf("%s(%s, %s)", h.name, a.expr(h.first, depth-1), a.expr(h.second, depth-1))
			}
		}
	case choice == 7 && slices.Contains(floats, t):
		return fmt.Sprintf("k.FMA(%s, %s, %s)", x, y, pick(a, a.operand(t, depth-1), "-("+x+"*"+y+")"))
	case choice == 8 && sameWidth[t] != "":
		return a.bitCast(t, depth-1)
	case choice == 9 && slices.Contains(integers, t):
		return a.ofLibrary(t, depth-1)
	case choice == 9:
		return fmt.Sprintf("%s(math.%s(float64(%s)))", t, pick(a, "Trunc", "Round", "RoundToEven", "Floor", "Abs", "Sqrt"), x)
	case choice == 6:
		for _, array := range a.arrays {
			if array.element == t {
				return array.name + "[" + a.index(array.name) + "]"
			}
		}
	}
	if slices.Contains(floats, t) {
		return pick(a, "("+x+" / "+y+")", "("+x+"*"+y+" + "+a.expr(t, 0)+")", "k."+pick(a, "Sqrt", "Floor", "Ceil", "Round", "Abs")+"("+x+")", "(-"+x+")")
	}
	return a.integerOperation(x, y, depth-1)
}

// ofLibrary returns an integer from package bits or from a table.
func (a *author) ofLibrary(t string, depth int) string {
	width := pick(a, "8", "16", "32", "64")
	x := a.expr("uint"+width, depth)
	return t + "(" + pick(a,
		fmt.Sprintf("bits.%s%s(%s)", pick(a, "OnesCount", "Len", "LeadingZeros", "TrailingZeros", "Reverse"), width, x),
		fmt.Sprintf("bits.RotateLeft%s(%s, %s)", width, x, a.expr("int", 0)),
		fmt.Sprintf("lookup[%s&1][%[1]s%%5]", x), fmt.Sprintf("library.Primes[%s%%7]", x)) + ")"
}

// sameWidth pairs each float with the type of its bits.
var sameWidth = map[string]string{"float32": "uint32", "uint32": "float32", "float64": "uint64", "uint64": "float64"}

// bitCast never takes the bits of a NaN, which differ between devices.
func (a *author) bitCast(to string, depth int) string {
	x, width := a.expr(sameWidth[to], depth), to[len(to)-2:]
	if slices.Contains(floats, to) {
		return fmt.Sprintf("k.Float%sfrombits(%s)", width, x)
	}
	return fmt.Sprintf("k.Float%sbits(k.Select(k.IsNaN(%s), 1, %[2]s))", width, x)
}

func (a *author) integerOperation(x, y string, depth int) string {
	risky := a.mayFault && a.IntN(2) == 0
	switch a.IntN(4) {
	case 0:
		if !risky {
			y = "(" + y + " | 1)"
		}
		return fmt.Sprintf("(%s %s %s)", x, pick(a, "/", "%"), y)
	case 1:
		count := a.expr(pick(a, integers...), depth)
		if !risky {
			count = pick(a, "("+count+" & 127)", "uint64("+count+")", "3", "31")
		}
		return fmt.Sprintf("(%s %s %s)", x, pick(a, "<<", ">>"), count)
	}
	return fmt.Sprintf("(%s%s %s %s)", pick(a, "", "^", "-"), x, pick(a, "&", "|", "^", "&^"), y)
}

func (a *author) converted(to string, depth int) string {
	isElement := func(t string) bool { return t != "int" }
	from := pick(a, a.numbers...)
	x := a.expr(from, depth)
	switch {
	case isElement(from) && isElement(to):
		return fmt.Sprintf(pick(a, "k.Convert[%s](%s)", "k.Convert[%s](%s)", "k.Convert[%s](k.Convert[dtype.Float16](%s))",
			"k.Convert[%s](k.Convert[dtype.BFloat16](%s))", "k.Convert[%s](k.Convert[bool](%s))"), to, x)
	case isElement(from) && from != "T" && !slices.Contains(floats, from) || !isElement(from):
		return to + "(" + x + ")"
	}
	return fmt.Sprintf("k.Saturate[%s](float64(%s))", to, x)
}

func (a *author) condition(depth int) string {
	t := pick(a, a.numbers...)
	switch a.IntN(4) {
	case 0:
		return fmt.Sprintf("(%s %s !%s)", a.expr("bool", depth), pick(a, "&&", "||", "=="), a.expr("bool", depth))
	case 1:
		return "k.IsNaN(" + a.expr(pick(a, floats...), depth) + ")"
	}
	return fmt.Sprintf("(%s %s %s)", a.expr(t, depth), pick(a, "<", "<=", "==", "!=", ">=", ">"), a.operand(t, depth))
}
