//go:build !unix

package growth

import "time"

var started = time.Now()

func clock() time.Duration { return time.Since(started) }
