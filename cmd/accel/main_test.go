package main

import (
	"encoding/json"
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

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Condition: func(backend string) (bool, error) {
			a, err := accel.LookupAccelerator(backend)
			if err == nil && os.Getenv("ACCEL_TEST_ALL") != "" {
				err = a.Unavailable()
			}
			return a.IsAvailable(), err
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"snapshots": makeSnapshots,
			"isjson": func(ts *testscript.TestScript, _ bool, _ []string) {
				if !json.Valid([]byte(ts.ReadFile("stdout"))) {
					ts.Fatalf("stdout is not JSON alone")
				}
			},
		},
	})
}

func TestVendors(t *testing.T) {
	for _, vendor := range []string{"cuda", "hip", "xpu", "mlu"} {
		if Must(accel.LookupAccelerator(vendor)).IsAvailable() {
			t.Skip("it needs a machine with no GPU")
		}
	}
	folders := standin.Install(t, "cuda").Folder + ":" + standin.Install(t, "hip").Folder
	testscript.Run(t, testscript.Params{Dir: "testdata/vendors", Setup: func(env *testscript.Env) error {
		env.Setenv("STANDINS", folders)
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
