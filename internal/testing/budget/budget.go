// Package budget holds the machine code that the vendors' compilers make of the main kernels to what a GPU needs to run
// them well. It counts instructions, and times nothing.
package budget

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/device/launching"
	"github.com/accel/accel/internal/ops/kernels"
	"github.com/accel/accel/internal/ops/testkernels"
	"github.com/accel/accel/internal/testing/backendtest"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/kernel"
)

var listings = flag.String("listings", "", "a folder in which to leave the source and the machine code of each workload")

// Machine is a kind of GPU, with a way to its machine code.
type Machine struct {
	Generator launching.Generator

	// Assemble compiles source, and returns its disassembly. That is cached under Target, which names the compiler and its options.
	Target   string
	Assemble func(t *testing.T, source launching.Source) string

	// Dialect is that of the source which [driver.Generate] would give Assemble, or "" if it takes none.
	Dialect kernel.Dialect

	Syntax *Syntax
}

// Syntax is how to read a disassembly. Each pattern matches one line.
type Syntax struct {
	Instruction, Label *regexp.Regexp // the second has the name as a group
	Jump               *regexp.Regexp // with the label as a group

	WideLoad, WideStore, Shuffle, Convert, MultiplyAdd *regexp.Regexp
	Spill                                              *regexp.Regexp // which may be a remark, and covers arrays that are not in registers
	Divide                                             *regexp.Regexp // or nil if that looks like any other arithmetic
}

// Check runs each workload as a subtest, and logs its figures.
func Check(t *testing.T, m Machine) {
	Sweep(t, "it runs an optimising compiler on the largest kernels")
	for _, w := range Workloads {
		t.Run(w.Name, func(t *testing.T) {
			t.Parallel()
			source := Must(m.Generator.Source(w.Launch(t)))
			listing := m.listing(t, source)
			if *listings != "" {
				path := filepath.Join(*listings, strings.ReplaceAll(t.Name(), "/", "-"))
				OK(t, os.WriteFile(path+".source", []byte(source.Text), 0o600))
				OK(t, os.WriteFile(path+".listing", []byte(listing), 0o600))
			}
			code := m.Syntax.read(listing)
			t.Log(code)
			if source.Fallible {
				t.Error("it has checks")
			}
			for _, fault := range code.faults(w.Needs) {
				t.Error(fault)
			}
		})
	}
	if m.Dialect != "" {
		t.Run("unfitted code fails", func(t *testing.T) {
			t.Parallel()
			m.checkControl(t)
		})
	}
}

func (m Machine) listing(t *testing.T, source launching.Source) string {
	return string(Must(backendtest.Cached("a listing from "+m.Target, source.Text, func() ([]byte, error) { return []byte(m.Assemble(t, source)), nil })))
}

// checkControl shows that each budget can fail, on code that is made for no launch in particular. The first kernel has an
// array that cannot be in registers.
func (m Machine) checkControl(t *testing.T) {
	var faults []string
	for k, needs := range map[*kernel.Kernel]Needs{
		testkernels.RecallKernel:            0,
		kernels.MatMulKernel.For(dtype.F16): Shuffles | Converts | MultiplyAdds,
		kernels.AddKernel.For(dtype.F32):    WideLoads | WideStores,
	} {
		source := Must(driver.Generate(k, m.Dialect, driver.Layout{}, 256))
		faults = append(faults, m.Syntax.read(m.listing(t, launching.Source{Source: source})).faults(needs)...)
	}
	for _, want := range []string{"spills", "divides", "128-bit load", "128-bit store", "shuffle", "conversion", "multiply-adds"} {
		if (want != "divides" || m.Syntax.Divide != nil) && !slices.ContainsFunc(faults, func(fault string) bool { return strings.Contains(fault, want) }) {
			t.Errorf("nothing was found about %s, only %q", want, faults)
		}
	}
}

// code is the counts of a disassembly.
type code struct {
	instructions                       int
	loads, stores, shuffles, converts  int
	spills, divides                    int
	loopInstructions, loopMultiplyAdds int
}

func (c code) String() string {
	return fmt.Sprintf("%d instructions, %d wide loads, %d wide stores, %d shuffles; %d of %d in the inner loop are multiply-adds",
		c.instructions, c.loads, c.stores, c.shuffles, c.loopMultiplyAdds, c.loopInstructions)
}

func (s *Syntax) read(listing string) (c code) {
	var instructions []string
	labels := map[string]int{}
	for line := range strings.Lines(listing) {
		if label := s.Label.FindStringSubmatch(line); label != nil {
			labels[label[1]] = len(instructions)
		} else if s.Instruction.MatchString(line) {
			instructions = append(instructions, line)
		}
	}
	count := func(pattern *regexp.Regexp, lines []string) (n int) {
		for _, line := range lines {
			if pattern != nil && pattern.MatchString(line) {
				n++
			}
		}
		return n
	}
	c = code{
		instructions: len(instructions), loads: count(s.WideLoad, instructions), stores: count(s.WideStore, instructions),
		shuffles: count(s.Shuffle, instructions), converts: count(s.Convert, instructions),
		spills: count(s.Spill, slices.Collect(strings.Lines(listing))), divides: count(s.Divide, instructions),
	}

	// A loop ends with a jump back. Of those with no other multiply-adding loop in them, the inner loop has the most.
	var loops [][2]int
	for i, line := range instructions {
		if jump := s.Jump.FindStringSubmatch(line); jump != nil {
			if start, ok := labels[jump[1]]; ok && start <= i && count(s.MultiplyAdd, instructions[start:i]) > 0 {
				loops = append(loops, [2]int{start, i + 1})
			}
		}
	}
	for _, loop := range loops {
		isInside := func(other [2]int) bool { return other != loop && other[0] >= loop[0] && other[1] <= loop[1] }
		if n := count(s.MultiplyAdd, instructions[loop[0]:loop[1]]); n > c.loopMultiplyAdds && !slices.ContainsFunc(loops, isInside) {
			c.loopMultiplyAdds, c.loopInstructions = n, loop[1]-loop[0]
		}
	}
	return c
}

func (c code) faults(needs Needs) (faults []string) {
	for _, budget := range []struct {
		isMissed bool
		fault    string
	}{
		{c.instructions == 0, "its listing has no instructions"},
		{c.spills > 0, "it spills"},
		{c.divides > 0, "it divides integers"},
		{needs&WideLoads != 0 && c.loads == 0, "it has no 128-bit load"},
		{needs&WideStores != 0 && c.stores == 0, "it has no 128-bit store"},
		{needs&Shuffles != 0 && c.shuffles == 0, "it has no shuffle"},
		{needs&Converts != 0 && c.converts == 0, "it has no conversion of 16-bit floats"},
		{needs&MultiplyAdds != 0 && 10*c.loopMultiplyAdds < max(7*c.loopInstructions, 1), "under 70% of its inner loop are multiply-adds"},
	} {
		if budget.isMissed {
			faults = append(faults, budget.fault)
		}
	}
	return faults
}

// Tool returns the path of a disassembler, in the prefix that ACCEL_TEST_DISASSEMBLERS names.
func Tool(t *testing.T, name string) string {
	path := filepath.Join(os.Getenv("ACCEL_TEST_DISASSEMBLERS"), "bin", name)
	Need(t, ErrorOf(os.Stat(path)))
	return path
}

// File returns the path of a new one.
func File(t *testing.T, name string, contents []byte) string {
	path := filepath.Join(t.TempDir(), name)
	OK(t, os.WriteFile(path, contents, 0o600))
	return path
}

// Output runs a program, and returns what it prints.
func Output(t *testing.T, program string, args ...string) string {
	output, err := Command(t, program, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%.3000s", program, err, output)
	}
	return string(output)
}
