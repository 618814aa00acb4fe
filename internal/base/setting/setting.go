// Package setting reads environment variables, whatever their case and the space around them.
package setting

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
)

func word(name string) string { return strings.ToLower(strings.TrimSpace(os.Getenv(name))) }

// PrintKernels is the variable that has each kernel printed to stderr as it is compiled.
const PrintKernels = "ACCEL_PRINT_KERNELS"

// Bool returns false for a variable that is not set.
func Bool(name string) (bool, error) {
	on, err := strconv.ParseBool(word(name))
	if err != nil && word(name) != "" {
		return false, fmt.Errorf("%s=%s must be 1, 0, true or false", name, os.Getenv(name))
	}
	return on, nil
}

// Choice returns one of the choices, or "" for a variable that is not set.
func Choice(name string, choices ...string) (string, error) {
	if word(name) != "" && !slices.Contains(choices, word(name)) {
		return "", fmt.Errorf("%s=%s must be one of %s", name, os.Getenv(name), strings.Join(choices, ", "))
	}
	return word(name), nil
}

// Size reads a variable as [ParseSize] does.
func Size(name string, otherwise int64) (int64, error) {
	if word(name) == "" {
		return otherwise, nil
	}
	if size, ok := ParseSize(word(name)); ok {
		return size, nil
	}
	return 0, fmt.Errorf("%s=%s must be a size, such as 512MiB", name, os.Getenv(name))
}

// ParseSize reads bytes, perhaps with a unit, which is always binary: "512MiB", "2g", "80 GB".
func ParseSize(text string) (int64, bool) {
	text = strings.ToLower(strings.TrimSpace(text))
	digits := strings.TrimRight(text, " bgikmt")
	unit := strings.TrimSuffix(strings.TrimSuffix(strings.TrimSpace(text[len(digits):]), "b"), "i")
	power := slices.Index([]string{"", "k", "m", "g", "t"}, unit)
	number, err := strconv.ParseFloat(digits, 64)
	size := number * float64(int64(1)<<(10*max(power, 0)))
	return int64(size), err == nil && power >= 0 && size >= 0 && size < 1<<62
}
