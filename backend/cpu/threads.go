package cpu

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"

	"github.com/accel/accel/internal/host/workers"
)

// SetMaxThreads bounds how many threads run queued work on the CPU at once, in the whole process, and returns the bound
// that there was. With 0 or less, as at first, only GOMAXPROCS bounds them. It overrides ACCEL_CPU_THREADS, and may be
// called at any time: work that is running goes on to the end of its operation.
func SetMaxThreads(n int) (previous int) {
	_ = applyThreadsSetting() // Init reports its error
	return workers.SetLimit(max(n, 0))
}

var applyThreadsSetting = sync.OnceValue(func() error {
	const name = "ACCEL_CPU_THREADS"
	text := strings.TrimSpace(os.Getenv(name))
	if text == "" {
		return nil
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < 0 {
		return fmt.Errorf("%s=%q is not a number of threads, or 0 for no limit", name, text)
	}
	workers.SetLimit(n)
	return nil
})
