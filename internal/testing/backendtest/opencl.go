package backendtest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/accel/accel/internal/testing/testenv"
)

const chosenDriver = "ACCEL_TEST_OPENCL_DRIVER"

// HasChosenDriver reports whether this process was started by [OpenCLDriver.Run].
func HasChosenDriver() bool { return os.Getenv(chosenDriver) != "" }

// OpenCLDriver is one of Debian's, with how to test it.
type OpenCLDriver struct {
	Library   string   // its path under the folder of libraries
	Variables []string // to add to the environment
	Skip      string   // the subtests to leave out, as go test's -skip takes them
}

// Run runs the body of a top-level test in a process of its own, where the OpenCL loader has only this driver.
func (d OpenCLDriver) Run(t *testing.T, body func()) {
	if HasChosenDriver() {
		body()
		return
	}
	found := Must(filepath.Glob("/usr/lib/*-linux-gnu/" + d.Library))
	if len(found) == 0 {
		Need(t, fmt.Errorf("%s is not installed; see .ci/run", d.Library))
	}
	child := Command(t, os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$", "-test.skip="+d.Skip, fmt.Sprint("-test.short=", testing.Short()))
	child.Env = append(append(os.Environ(), d.Variables...), chosenDriver+"=1", "OCL_ICD_VENDORS="+found[0])
	output, err := child.CombinedOutput()
	t.Logf("%s", output)
	if err != nil || !strings.Contains(string(output), "--- PASS: "+t.Name()+" ") {
		t.Fatalf("the test did not pass on %s: %v", d.Library, err)
	}
}
