package mlu

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/accel/accel"
	"github.com/accel/accel/internal/testing/backendtest"
	. "github.com/accel/accel/internal/testing/testenv"
)

func TestRules(t *testing.T) { backendtest.Rules(t, "mlu") }

func TestStatuses(t *testing.T) {
	kinds := map[int]error{100010: accel.ErrOutOfMemory, 100100: accel.ErrOutOfMemory, 100006: nil, 100120: nil, 100122: nil}
	for _, status := range []int{100016, 100121, 100124, 100131, 100132, 100133, 100134, 100135, 100138, 100200} {
		kinds[status] = accel.ErrDeviceLost
	}
	backendtest.Statuses(t, "mlu", kinds)
}

func TestAWaitOutlastsTheDriversTimeout(t *testing.T) {
	a, standIn := backendtest.OnStandIn(t, "mlu")
	s := Must(a.Device(0)).DefaultStream()
	release := backendtest.Hold(t, standIn, s)
	go func() {
		backendtest.Await(standIn, "standin_timeouts", 0)
		release()
	}()
	OK(t, s.Synchronize(context.Background()))
}

func TestCardsThatCannotWaitForEachOther(t *testing.T) {
	t.Setenv("STANDIN_WAITS_ACROSS", "0")
	a, standIn := backendtest.OnStandIn(t, "mlu")
	backendtest.CopiesOnEitherStream(t, a, standIn)
	first, second := Must(a.Device(0)).DefaultStream(), Must(a.Device(1)).DefaultStream()
	backendtest.FellBack(t, first.Device(), "copy_through_host", "mlu:1")

	// Pinned memory is shared all the same, so the second stream must follow the first.
	pinned, result := Must(first.Device().AllocPinned(t.Context(), 1)), Must(second.Alloc(1))
	defer pinned.Free()
	defer result.Free()
	OK(t, errors.Join(first.Fill(pinned, []byte{1}), first.Synchronize(t.Context())))
	time.AfterFunc(20*time.Millisecond, backendtest.Hold(t, standIn, first))
	got := make([]byte, 1)
	OK(t, errors.Join(first.Fill(pinned, []byte{2}), second.Copy(result, pinned), second.Download(t.Context(), got, result)))
	Equal(t, got[0], 2)
}
