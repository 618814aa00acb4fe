package gen_test

import (
	"os"
	"strings"
	"testing"

	. "github.com/accel/accel/internal/testing/testenv"
)

// The kernels in testdata use each part of the language, and a library of another package.
func TestTheWholeLanguageMatchesGo(t *testing.T) {
	program := buildWith(t, "user", "testdata/compare.go.txt", string(Must(os.ReadFile("testdata/language.go.txt"))))
	runOnEachPath(t, program, "8 kernels agree")
}

// The program in testdata has structs and narrow integers in its launches, and checks what each fault names.
func TestLaunchesOfEveryKindOfParameter(t *testing.T) {
	runOnEachPath(t, buildWith(t, "user", "testdata/launch.go.txt", "package main"), "all agree")
}

func runOnEachPath(t *testing.T, program, want string) {
	for path := range strings.FieldsSeq(*kernelPaths) {
		t.Run(path, func(t *testing.T) {
			prepare(t, path)
			output, err := run(t, program, path)
			if err != nil || !strings.HasPrefix(output, want) {
				t.Fatalf("%v\n%.3000s", err, output)
			}
			t.Log(output)
		})
	}
}
