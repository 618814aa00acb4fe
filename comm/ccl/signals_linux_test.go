package ccl

import (
	"os"
	"os/signal"
	"syscall"
	"testing"
	"time"

	"github.com/accel/accel/internal/testing/backendtest"
	. "github.com/accel/accel/internal/testing/testenv"
)

func TestSignalsStayWithGo(t *testing.T) {
	a, _ := backendtest.OnStandIn(t, "cuda")
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGUSR1)
	defer signal.Stop(signals)
	join(t, a, time.Minute)
	OK(t, syscall.Kill(os.Getpid(), syscall.SIGUSR1))
	select {
	case <-signals:
	case <-time.After(20 * time.Second):
		t.Fatal("the library has taken the signal")
	}
}
