package opencl

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/accel/accel/internal/host/cc"
	. "github.com/accel/accel/internal/testing/testenv"
)

func TestBindingsMatchKhronossHeaders(t *testing.T) {
	cc, err := cc.Find()
	Need(t, err)
	Need(t, ErrorOf(os.Stat("/usr/include/CL/cl_ext.h")))
	var source strings.Builder
	source.WriteString("#define CL_TARGET_OPENCL_VERSION 300\n#include <CL/cl_ext.h>\n")

	declared := string(Must(os.ReadFile("constants.go")))
	constants := regexp.MustCompile(`= (.+?) +// (CL_\w+)`).FindAllStringSubmatch(declared, -1)
	if len(constants) != strings.Count(declared, " = ")-1 {
		t.Fatal("a constant lacks the name that the headers give it")
	}
	for _, match := range constants {
		fmt.Fprintf(&source, "_Static_assert(%s == (%s), \"%[1]s\");\n", match[2], match[1])
	}
	for status, name := range statusNames {
		fmt.Fprintf(&source, "_Static_assert(%s == %d, \"%[1]s\");\n", name, status)
	}
	functions := new(usm).symbols()
	maps.Copy(functions, symbols)
	for name := range functions {
		fmt.Fprintf(&source, "_Static_assert(sizeof &%s, \"\");\n", name)
	}
	source.WriteString(`_Static_assert(__builtin_offsetof(cl_device_pci_bus_info_khr, pci_function) == 12, "");`)
	OK(t, ErrorOf(cc.Compile("the check", source.String(), []string{"-w"})))
}
