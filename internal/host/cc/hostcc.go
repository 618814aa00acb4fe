// Package cc builds shared libraries with the host's C compiler, and loads them.
package cc

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/device/dl"
)

// Compiler is one that takes GCC's options.
type Compiler struct {
	// Target is its version, with a digest of its options and of the CPU's features.
	Target string

	command []string
}

var found sync.Map // by the value of CC

// Find returns the compiler that CC names, or else cc.
func Find() (*Compiler, error) {
	named := cmp.Or(strings.TrimSpace(os.Getenv("CC")), "cc")
	if c, ok := found.Load(named); ok {
		return c.(*Compiler), nil
	}
	// Without traps and errno to preserve, loops with branches and square roots are vectorised too.
	command := append(strings.Fields(named), "-O3", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math")
	if runtime.GOARCH == "arm64" {
		command = append(command, "-mcpu=native")
	} else {
		command = append(command, "-march=native")
	}
	c := &Compiler{command: command}
	// A compiler may give two CPUs one name, but defines a macro for each feature that it uses.
	macros, err := c.run("", "-dM", "-E", "-x", "c", "-")
	if err != nil {
		return nil, fmt.Errorf("the C compiler %q does not run; install gcc or clang, or set CC: %w", named, errors.Join(err, nonEmpty(macros)))
	}
	lines := strings.Split(macros, "\n")
	slices.Sort(lines)
	version, _ := c.run("", "--version") // the macros tell versions apart too
	version, _, _ = strings.Cut(version, "\n")
	c.Target = fmt.Sprintf("%s for host %.8x", version, sha256.Sum256([]byte(strings.Join(append(lines, command...), "\n"))))
	found.Store(named, c)
	return c, nil
}

func nonEmpty(output string) error {
	output = strings.TrimSpace(output)
	if output != "" {
		return errors.New(output)
	}
	return nil
}

func (c *Compiler) run(input string, args ...string) (output string, err error) {
	cmd := exec.Command(c.command[0], slices.Concat(c.command[1:], args)...)
	cmd.Stdin = strings.NewReader(input)
	text, err := cmd.CombinedOutput()
	return string(text), err
}

// Compile returns the bytes of a shared library. A refusal is a [driver.CompileError] under that name.
func (c *Compiler) Compile(name, source string, flags []string) (binary []byte, err error) {
	err = withScratchFile(func(path string) error {
		log, err := c.run(source, slices.Concat([]string{"-shared", "-fPIC", "-pipe", "-o", path, "-x", "c", "-", "-x", "none"}, flags, []string{"-lm"})...)
		if err != nil {
			return &driver.CompileError{Kernel: name, Log: cmp.Or(log, err.Error())}
		}
		binary, err = os.ReadFile(path)
		return err
	})
	return binary, err
}

// Load loads a library from a copy of its own, which nothing can change while it runs.
func Load(binary []byte) (library *dl.Library, err error) {
	err = withScratchFile(func(path string) error {
		if err := os.WriteFile(path, binary, 0o700); err != nil {
			return err
		}
		library, err = dl.Open(path)
		return err
	})
	return library, err
}

func withScratchFile(use func(path string) error) error {
	dir, err := os.MkdirTemp("", "accel-cc-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }() // Windows keeps a library that is loaded
	return use(filepath.Join(dir, "kernel.so"))
}
