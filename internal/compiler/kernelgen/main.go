// Kernelgen is "accel gen" for this module's own kernels. The accel command
// links the built-in kernels, so it cannot be what generates them.
package main

import (
	"flag"
	"fmt"
	"os"

	"github.com/accel/accel/internal/compiler/gen"
)

func main() {
	sites := flag.Bool("sites", false, "have faults name their files and lines")
	flag.Parse()
	if err := gen.Write(".", gen.Options{NoLaunchers: true, NoSites: !*sites}); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
