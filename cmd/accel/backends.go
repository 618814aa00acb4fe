//go:build !cpuonly

package main

// The tag cpuonly leaves these out, and with them the need for a C library.
import (
	_ "github.com/accel/accel/backend/all"
	_ "github.com/accel/accel/comm/ccl" // so that the report tells whether the vendors' collectives load
)
