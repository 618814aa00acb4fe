package gen_test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	. "github.com/accel/accel/internal/testing/testenv"
)

// The kernels in testdata have what a C compiler or a GPU could get wrong, and random kernels seldom do.
func TestHazardsOfPrintedKernels(t *testing.T) {
	source := string(Must(os.ReadFile("testdata/hazards.go.txt"))) + manyBranches(300)
	program := buildWith(t, "user", "testdata/compare.go.txt", source)
	for _, path := range []string{"cpu/cc", "opencl/opencl", "cuda/nvrtc", "cuda/ptx"} {
		t.Run(path, func(t *testing.T) {
			prepare(t, path)
			output, err := exec.CommandContext(t.Context(), program, path).CombinedOutput()
			if err != nil || !strings.HasPrefix(string(output), "9 kernels agree") {
				t.Fatalf("%v\n%.3000s", err, output)
			}
			t.Logf("%s", output)
		})
	}
}

// manyBranches returns two helpers that each have so many.
func manyBranches(count int) string {
	var cases, returns strings.Builder
	for i := range count {
		fmt.Fprintf(&cases, "case %d: return %d\n", i, i*i)
		fmt.Fprintf(&returns, "if i == %d { return %d }\n", i, -i*i)
	}
	const function = "\nfunc %s(i int, table []int32) int64 {\n%s\nvar last [2]int32\nlast[i&1] = table[2]\nreturn int64(last[0])\n}\n"
	return fmt.Sprintf(function, "manyCases", "switch i {\n"+cases.String()+"}") + fmt.Sprintf(function, "manyReturns", returns.String())
}
