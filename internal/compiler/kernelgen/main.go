// Kernelgen is "accel gen" for this module's own kernels. The accel command
// links the built-in kernels, so it cannot be what generates them.
package main

import (
	"fmt"
	"os"

	"github.com/accel/accel/internal/compiler/gen"
)

func main() {
	if err := gen.Write(".", gen.Options{NoLaunchers: true}); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
