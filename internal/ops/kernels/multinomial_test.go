package kernels

import (
	"errors"
	"testing"
)

func TestOnlyAFailedCheckIsBlamedOnTheWeights(t *testing.T) {
	cause := errors.New("its stream abandoned it")
	if got := Explain(RaceWinnersKernel, cause); got.Error() != cause.Error() {
		t.Errorf("the fault became %q", got)
	}
}
