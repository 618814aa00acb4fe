package rankenv

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// DefaultTimeout is how long a rank waits for another unless it is told otherwise.
const DefaultTimeout = 10 * time.Minute

// Timeout reads ACCEL_COMM_TIMEOUT, where a bare number counts seconds.
func Timeout(getenv func(string) string) (time.Duration, error) {
	const variable = "ACCEL_COMM_TIMEOUT"
	text := strings.TrimSpace(getenv(variable))
	if text == "" {
		return DefaultTimeout, nil
	}
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	timeout, err := time.ParseDuration(text)
	if err != nil || timeout <= 0 {
		return 0, fmt.Errorf("%s=%s must be a time, such as 30s or 10m", variable, getenv(variable))
	}
	return timeout, nil
}
