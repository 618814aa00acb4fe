package tensor_test

import (
	"reflect"
	"slices"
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
			t.Errorf("%s has no case", method.Name)
		}
	}
}
