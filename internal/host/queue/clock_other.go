//go:build !windows

package queue

import "time"

// now is the clock that times events.
func now() time.Time { return time.Now() }
