package gen_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	. "github.com/accel/accel/internal/testing/testenv"
)

// The kernels of this file are about memory and loops, which decide how items become lanes. The program in testdata
// runs each as machine code and as its Go loop, on random layouts and sizes, with every array against a guard page.
func TestMachineCodeMatchesTheGoLoop(t *testing.T) {
	needMachineCode(t)
	count := cmp.Or(*kernelCount, Effort(12, 150))
	source := laneKernels(*kernelSeed, count)
	program := buildWith(t, accelPath+"/compare", "testdata/lanes.go.txt", source) // the name lets it import internal packages
	output, err := Command(t, program).CombinedOutput()
	if err != nil || !strings.HasPrefix(string(output), fmt.Sprint(count, " kernels agree")) {
		name, _, _ := strings.Cut(string(output), ":")
		_, failed, _ := strings.Cut(source, "func "+name+"(")
		failed, _, _ = strings.Cut(failed, "//accel:")
		t.Fatalf("%v\n%.3000s\n%s", err, output, failed)
	}
	t.Logf("%s", output)
}

var elementTypes = []string{"float32", "float32", "float64", "int64", "int32", "uint8", "bool", "dtype.Float16", "dtype.BFloat16", "int8", "int16", "uint16", "uint32", "uint64"}

// laneAuthor writes kernels in which the item at has w elements of out and of rows for its own, and reads anywhere
// in a and in picks. It mixes what it reads into an int64 h, an int32 c and a float32 f.
type laneAuthor struct {
	author
	out      string   // the type of its elements
	counters []string // of the loops around
}

func laneKernels(seed uint64, count int) string {
	a := &laneAuthor{author: author{Rand: rand.New(rand.NewPCG(seed, 1))}}
	a.line(`package main
import ("encoding/binary"; "github.com/accel/accel/dtype"; k "github.com/accel/accel/kernel")
var _ dtype.Float16
func firstAbove(x []int32, from int, limit int32) int {
	for j := max(from, 0); j < len(x); j++ { if x[j] > limit { return j } }
	return -1
}

//accel:elementwise uniform=w
func Words(i k.Index, a []uint8, picks []int32, w int) (sum uint64) {
	if at := int(i) * w; at+7 <= len(a) {
		b := a[at:][:7]
		for j := range 7 { sum = sum*257 + uint64(int8(b[j])) }
	}
	if at := int(picks[int(i)%%len(picks)]); at >= 0 && at+13 <= len(a)+w/40 {
		sum += binary.BigEndian.Uint64(a[at:]) + uint64(binary.LittleEndian.Uint32(a[at+9:]))
	}
	return sum + uint64(binary.LittleEndian.Uint32(a[max(len(a)-4-int(i)*5, 0):]))
}

//accel:elementwise uniform=w
func Blocks(i k.Index, a []uint8, w int) (sum float32, total int64) {
	for at := int(i) * w; at+50 <= len(a); at += 97 {
		x, y := a[at:][:50], a[len(a)-50-at:][:50]
		signed, mixed, odd := int32(0), int32(w), int32(0)
		for j := 2; j < 34; j++ { signed += int32(int8(x[j])) * int32(int8(y[j])) }
		for j := 18; j < 50; j++ { mixed += int32(x[j]) * int32(int8(y[j-1])) }
		for j := 2; j < 50; j++ { odd += int32(x[j])*int32(y[j]) + 3 }
		sum += float32(signed) + float32(mixed)
		total = total*3 + int64(odd) + k.Saturate[int64](dtype.Float16(binary.LittleEndian.Uint16(y[48:])).Float32()*(1<<24))
		total += k.Saturate[int64](dtype.Float16(binary.BigEndian.Uint16(x)).Float32() * (1 << 24))
	}
	return sum, total
}`)
	names := []string{"WordsKernel", "BlocksKernel"}
	for i := range count - len(names) {
		name := fmt.Sprint("K", i)
		names = append(names, name+"Kernel")
		a.out, a.mayFault = a.one(elementTypes...), i%4 == 1
		if i%3 == 2 {
			a.groupKernel(name)
		} else {
			a.elementKernel(name)
		}
	}
	a.line("var subjects = []*k.Kernel{%s}", strings.Join(names, ", "))
	return a.String()
}

func (a *laneAuthor) one(choices ...string) string { return pick(&a.author, choices...) }

const (
	laneParams = "out []%s, a, rows []%s, picks []int32, totals []int64, n, w int, flag bool"
	laneLocals = "var h int64\nvar c int32\nvar f float32"
	laneDigest = "(h*31 + int64(c) + k.Saturate[int64](f*8))"
)

func (a *laneAuthor) elementKernel(name string) {
	result, updated := a.one(elementTypes...), a.one("float32", "int64", "uint8", "float64")
	a.line("//accel:elementwise uniform=n,w,flag\nfunc %s(i k.Index, e %s, p *%s, "+laneParams+") (int64, %s) {",
		name, a.one(elementTypes...), updated, a.out, a.one(elementTypes...), result)
	a.line("at := int(i)\n%s\nf = k.Convert[float32](e)\n_ = at", laneLocals)
	a.steps(1+a.IntN(4), 2)
	a.line("if %s { *p += %s(c) }\nif %s { return h, k.Convert[%s](c) }", a.test(), updated, a.test(), result)
	a.steps(a.IntN(2), 1)
	a.line("return %s, k.Convert[%s](f)\n}", laneDigest, result)
}

func (a *laneAuthor) groupKernel(name string) {
	size := pick(&a.author, 1, 5, 8, 20, 32, 64)
	a.line("//accel:group size=%d\nfunc %s(g k.Group, sums []int64, "+laneParams+") {", size, name, a.out, a.one(elementTypes...))
	a.line("var shares [%d]int64\nvar bins [7]int32\nfirst := g.Index * g.Size", size)
	for range 1 + a.IntN(2) {
		a.line("for item := range g.Size {\nat := first + item\n%s\n_ = at", laneLocals)
		a.steps(a.IntN(2), 1)
		start := a.one("item", "item", "item + g.Index", "2*item")
		a.inLoopOf(fmt.Sprintf("for %%[1]s := %s; %%[1]s < %s; %%[1]s += %s {", start, a.one("n", "n*w", "len(a)", "100"), a.one("g.Size", "g.Size", "3")), 1)
		a.steps(a.IntN(2), 1)
		a.line("k.AtomicAdd(bins[:], int(uint32(c)%%7), 1)\nshares[item] += %s\n}", laneDigest)
	}
	a.line("for item := range g.Size { if %s { shares[item] ^= int64(item + 5) } }", a.guard())
	a.line("for half := g.Size / 2; half > 0; half /= 2 {\nfor item := range g.Size { if item < half { shares[item] += 3*shares[item+half] } }\n}")
	a.line("for item := range g.Size { if item == 0 { sums[g.Index] = shares[0] + int64(bins[g.Index%%7]) } }\n}")
}

// guard returns a condition that holds for some range of a group's items.
func (a *laneAuthor) guard() string {
	one := func() string {
		sides := []string{a.one("item", "first + item", "item - 3"), a.one("n", "w", "2", "len(picks)")}
		a.Shuffle(2, func(i, j int) { sides[i], sides[j] = sides[j], sides[i] })
		return strings.Join(sides, a.one(" < ", " <= ", " > ", " >= ", " == "))
	}
	return a.one(one(), one()+" && "+one(), "!("+one()+" || "+one()+")", one()+" && flag")
}

func (a *laneAuthor) steps(count, depth int) {
	for range count {
		a.step(depth)
	}
}

// position returns an int that may be out of range.
func (a *laneAuthor) position() string {
	x := a.one("at", "at", "at", "n", "int(c)", "int(h >> 3)")
	if len(a.counters) > 0 && a.IntN(3) > 0 {
		x = a.one(a.counters...)
	}
	forms := []string{"%s", "%s", "%s + 1", "%s - 3", "2*%s + 1", "200 - %s", "%s + at*w", "%s / 3", "%s %% 20", "%s / 16", "%s >> 2", "int(int32(%s) + 2)", "%s & 63",
		"3*%s + 2", "4*%s", "%s >> 4", "(%s - 40) / 4", "(%s - 40) %% 8"}
	if a.mayFault {
		forms = append(forms, "%s / n", "%s %% n", "%s / n %% w", "int(picks[%s])", "%s << w")
	}
	forms = append(forms, "%s / max(n, 1)", "%s %% max(w, 1)", "(%s + w) %% (n*n + 1)")
	return fmt.Sprintf(a.one(forms...), x)
}

func (a *laneAuthor) test() string {
	return a.one("flag", "f > 0", "c&1 == 0", "at%5 != 2", a.position()+" < "+a.position(), "n == 3", "h < 7 || f < -1", "at < n && picks[at%len(picks)] > 4")
}

// mix returns a statement that takes in an element.
func (a *laneAuthor) mix(element string) string {
	return fmt.Sprintf(a.one(
		"h += k.Convert[int64](%s)", "h = h*3 + k.Convert[int64](%s)", "h = max(h, k.Convert[int64](%s))", "c ^= k.Convert[int32](%s)",
		"c += 3 * k.Convert[int32](%s)", "c += int32(k.Convert[int8](%s))", "c = min(c, k.Convert[int32](%s))", "f += k.Convert[float32](%s)", "f = max(f, k.Convert[float32](%s))",
	), element)
}

func (a *laneAuthor) read() {
	array, index := a.one("a", "a", "picks"), a.fresh()
	switch {
	case a.mayFault && a.IntN(2) == 0:
		a.line("%s", a.mix(array+"["+a.position()+"]"))
	case a.IntN(4) == 0:
		a.line("%s", a.mix(fmt.Sprintf("%s[min(max(%s, 0), len(%[1]s)-1)]", array, a.position())))
	default:
		a.line("if %s := %s; %[1]s >= 0 && %[1]s < len(%[3]s) { %s }", index, a.position(), array, a.mix(array+"["+index+"]"))
	}
}

func (a *laneAuthor) inLoopOf(heading string, depth int) {
	counter := a.fresh()
	a.line(heading+"\n_ = %[1]s", counter)
	a.counters = append(a.counters, counter)
	a.steps(1+a.IntN(2), depth-1)
	if a.IntN(5) == 0 {
		a.line("if %s { %s }\nc++", a.test(), a.one("break", "continue"))
	}
	a.counters = a.counters[:len(a.counters)-1]
	a.line("}")
}

func (a *laneAuthor) step(depth int) {
	j := a.fresh()
	switch a.IntN(7 + 13*min(depth, 1)) {
	case 0:
		a.line("h ^= int64(%s)\nf += float32(%s)", a.position(), a.position())
	case 1:
		a.line("if w > 0 { out[at*w+%s] = k.Convert[%s](%s) }", a.one("0", "w-1", "int(uint32(c))%w"), a.out, a.one("f", "c", "h"))
	case 2:
		a.line("k.Atomic%s, h)", a.one("Add(totals, 0", "Max(totals, 1", "Max(totals, 1+at%2", "Min(totals, 3"))
	case 3: // up to the very ends of the array
		a.line("if w != 0 { %s }", a.mix("rows["+a.one("at*w", "at*w+w-1", "len(rows)-1-at*w", "len(rows)-1-at")+"]"))
	case 7:
		a.line("if %s {", a.test())
		a.steps(1+a.IntN(2), depth-1)
		a.line("} else {")
		a.steps(a.IntN(2), depth-1)
		a.line("}")
	case 8, 9:
		a.inLoopOf(a.one("for %[1]s := range n {", "for %[1]s := range w {", "for %[1]s := range 24 {", "for %[1]s := at %% 7; %[1]s < w; %[1]s++ {",
			"for %[1]s := at; %[1]s < n; %[1]s += 9 {", "for %[1]s := int(c & 15); %[1]s > 0; %[1]s /= 2 {", "for %[1]s := range at & 15 {"), depth)
	case 10: // an item's own row, which is best taken as vectors
		a.line("for %s := range min(w, len(a)-at*w) { %s }", j, a.mix("a[at*w+"+j+"]"))
	case 11:
		a.line("for %s := range min(w, len(a)) { out[at*w+%[1]s] = k.Convert[%s](k.Convert[float32](a[%[1]s]) + f) }", j, a.out)
	case 12:
		a.line("var own%s [6]int32\nfor j := range 6 { own%[1]s[(j+int(c&1))%%6] += int32(j) * c }\nc += own%[1]s[at%%6] + own%[1]s[2]", j)
	case 14: // heavy terms that must be added in order
		a.line("for %s := range min(w, len(a)-at*w) { f += k.Tanh(k.Convert[float32](a[at*w+%[1]s])) * 3 }", j)
	case 15: // the fields of a structure
		a.line("if w == 3 { out[at*3+%d] = k.Convert[%s](f) }", a.IntN(3), a.out)
	case 16: // a row of its own in every lane, whose order matters
		a.line("for %s := range w { %s; f /= 2 }", j, a.mix("rows[at*w+"+j+"]"))
	case 17: // a row as a slice, which may be empty
		a.line("for _, %s := range rows[at*w:(at+1)*w] { %s; f /= 2 }", j, a.mix(j))
	case 18: // a slice whose own check is all that keeps its elements in range
		index := a.one(j, "0", j+"+1", "2*"+j)
		if !a.mayFault {
			index = "min(" + index + ", w-1)"
		}
		a.line("for %s := range w { %s }", j, a.mix("rows[at*w:][:"+a.one("w", "w", "min(w, len(rows)-at*w)")+"]["+index+"]")+"; _ = "+j)
	case 19:
		a.line("f += %s[uint(%s)%%uint(len(%[1]s))]", a.one("[3]float32{1, -2, 0.5}", "[19]float32{1, 8: 2, 9: 3, 16: 4, 18: 5}", "[70]float32{7, 69: 1}"), a.position())
	case 13:
		a.line("h += int64(firstAbove(picks, %s, c&7))", a.position())
	default:
		a.read()
	}
}
