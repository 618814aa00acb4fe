package simd

import (
	"fmt"
	"os"
	"strings"
)

// Names returns those of the sets that this CPU can run, fastest first.
func Names() []string {
	var names []string
	for _, set := range Supported() {
		names = append(names, set.Name)
	}
	return names
}

// Choose returns the set with a name. For "" it returns the one that ACCEL_CPU names, or else the fastest.
func Choose(name string) (*Set, error) {
	source := "instruction set "
	if name == "" {
		name = os.Getenv("ACCEL_CPU")
		source = "ACCEL_CPU="
	}
	wanted := strings.ToLower(strings.TrimSpace(name))
	for _, set := range Supported() {
		if wanted == "" || wanted == set.Name {
			return set, nil
		}
	}
	return nil, fmt.Errorf("%s%q is not one that this CPU can run; use %s", source, name, strings.Join(Names(), ", "))
}
