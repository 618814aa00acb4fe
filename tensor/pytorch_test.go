package tensor_test

import (
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/backend/sim"
	"github.com/accel/accel/internal/testing/opcases"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/tensor"
)

func TestOperationsAgreeWithPyTorch(t *testing.T) {
	eachInstructionSet(t, func(t *testing.T, s *tensor.Scope) { opcases.Run(t, s.Stream().Device(), opcases.All()) })
	t.Run("portable", func(t *testing.T) {
		opcases.Run(t, Must(accel.NewAccelerator(sim.New(sim.Config{})).Device(0)), opcases.All())
	})
}

func TestEveryOperationIsComparedWithPyTorch(t *testing.T) {
	cases := opcases.Main()
	for method := range reflect.TypeFor[tensor.Ops]().Methods() {
		isRandom := method.Name == "Permutation"
		if !isRandom && !slices.ContainsFunc(cases, func(c opcases.Case) bool { return c.Op == method.Name }) {
			t.Errorf("%s has no case; add one to internal/testing/opcases/testdata/make_cases.py, and run that", method.Name)
		}
	}
}

func TestEveryOperationIsInTheManual(t *testing.T) {
	manual := string(Must(os.ReadFile("../docs/tensors.md")))
	for method := range reflect.TypeFor[tensor.Ops]().Methods() {
		// One row lists the operations that have backward forms.
		forward := regexp.MustCompile(`(Weight|Bias)?Backward$`).ReplaceAllString(method.Name, "")
		if !strings.Contains(manual, "`"+forward+"`") && !strings.Contains(manual, "`t."+forward+"`") {
			t.Errorf("docs/tensors.md does not list %s", method.Name)
		}
	}
}
