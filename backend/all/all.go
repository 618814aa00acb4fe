// Package all links every backend into a program:
//
//	import _ "github.com/accel/accel/backend/all"
//
// Importing it touches no driver.
package all

import (
	_ "github.com/accel/accel/backend/cpu"    // registers cpu
	_ "github.com/accel/accel/backend/cpu/cc" // adds its compile backend cc
	_ "github.com/accel/accel/backend/cuda"   // registers cuda
	_ "github.com/accel/accel/backend/hip"    // registers hip
	_ "github.com/accel/accel/backend/mlu"    // registers mlu
	_ "github.com/accel/accel/backend/opencl" // registers opencl
	_ "github.com/accel/accel/backend/plugin" // registers those of ACCEL_PLUGINS
	_ "github.com/accel/accel/backend/sim"    // registers sim
	_ "github.com/accel/accel/backend/xpu"    // registers xpu
)
