package main

import (
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	. "github.com/accel/accel/internal/testing/testenv"
)

func TestLaunchers(t *testing.T) {
	for launcher, program := range map[string]string{"local": "sh", "slurm": "sh", "openmpi": "mpirun.openmpi", "mpich": "mpiexec.hydra"} {
		t.Run(launcher, func(t *testing.T) {
			NeedPrograms(t, program)
			testscript.Run(t, testscript.Params{Dir: "testdata/launch", Setup: func(env *testscript.Env) error {
				env.Setenv("LAUNCHER", launcher)
				env.Setenv("HOME", env.WorkDir)
				env.Setenv("PATH", Must(filepath.Abs("testdata/launch/bin"))+":"+env.Getenv("PATH"))
				return findDrivers(env)
			}})
		})
	}
}
