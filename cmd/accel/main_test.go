package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/accel/accel"
	"github.com/accel/accel/cmd/accel/internal/bench"
	"github.com/accel/accel/internal/testing/standin"
	. "github.com/accel/accel/internal/testing/testenv"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"accel": main}) }

var scriptCommands = map[string]func(*testscript.TestScript, bool, []string){
	"snapshots": makeSnapshots,
	"isjson": func(ts *testscript.TestScript, _ bool, _ []string) {
		if !json.Valid([]byte(ts.ReadFile("stdout"))) {
			ts.Fatalf("stdout is not JSON alone")
		}
	},
}

// findDrivers lets a script, which starts with an empty environment, find the drivers that the test does.
func findDrivers(env *testscript.Env) error {
	for _, name := range []string{"OCL_ICD_VENDORS", "OCL_ICD_FILENAMES", "LD_LIBRARY_PATH", "ACCEL_LIBRARY_PATH"} {
		if value, isSet := os.LookupEnv(name); isSet {
			env.Setenv(name, value)
		}
	}
	return nil
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:   "testdata",
		Setup: findDrivers,
		Condition: func(name string) (bool, error) {
			if name != "gpu" {
				return false, fmt.Errorf("there is no condition %q", name)
			}
			return Must(accel.DefaultAccelerator()).Name() != "cpu", nil
		},
		Cmds: scriptCommands,
	})
}

func TestScriptsOnOpenCL(t *testing.T) {
	Need(t, Must(accel.LookupAccelerator("opencl")).Unavailable())
	testscript.Run(t, testscript.Params{Dir: "testdata/opencl", Setup: findDrivers, Cmds: scriptCommands})
}

func TestVendors(t *testing.T) {
	for _, vendor := range []string{"cuda", "hip", "mlu"} {
		if err := Must(accel.LookupAccelerator(vendor)).Unavailable(); err == nil || !strings.Contains(err.Error(), "its driver is missing") {
			t.Skipf("it needs a machine without the driver of %s", vendor)
		}
	}
	if Must(accel.DefaultAccelerator()).Name() != "cpu" {
		t.Skip("it needs a machine with no GPU")
	}
	cuda, hip := standin.Install(t, "cuda").Folder, standin.Install(t, "hip").Folder
	testscript.Run(t, testscript.Params{Dir: "testdata/vendors", Setup: func(env *testscript.Env) error {
		env.Setenv("STANDINS", cuda+":"+hip)
		env.Setenv("CUDA_STANDIN", cuda)
		env.Setenv("OCL_ICD_VENDORS", t.TempDir()) // which hides the machine's OpenCL drivers
		return nil
	}})
}

func TestBenchmarksAreThoseWithTargets(t *testing.T) {
	rows := strings.Split(strings.TrimSpace(string(Must(os.ReadFile(Shared(t, "peers/targets.tsv"))))), "\n")[1:]
	for _, row := range rows {
		fields := strings.Split(row, "\t")
		if found := Must(bench.Select(fields[:1])); len(found) != 1 || found[0].Unit != fields[1] {
			t.Errorf("%s in %s is %v", fields[0], fields[1], found)
		}
	}
}
