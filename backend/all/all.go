// Package all links every backend into a program:
//
//	import _ "github.com/accel/accel/backend/all"
//
// Importing it touches no driver.
package all

import (
	_ "github.com/accel/accel/backend/cpu" // registers cpu
	_ "github.com/accel/accel/backend/sim" // registers sim
)
