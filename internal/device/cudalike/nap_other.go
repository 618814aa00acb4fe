//go:build !linux

package cudalike

import "time"

func nap(pause time.Duration) { time.Sleep(pause) }
