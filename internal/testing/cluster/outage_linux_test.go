package cluster

import (
	"fmt"
	"regexp"
	"testing"

	. "github.com/accel/accel/internal/testing/testenv"
)

// outages are what may befall the second machine.
var outages = map[string]func(*testing.T, *machine){
	"cut link":    func(t *testing.T, m *machine) { m.run(t, "ip link set eth0 down") },
	"killed node": func(t *testing.T, m *machine) { OK(t, m.init.Process.Kill()) },
}

var failed = regexp.MustCompile(`(?m)^accel: .*\nended with [1-9]`)

// slurmsOwn are there between jobs, or until Slurm's own timeouts have passed.
var slurmsOwn = []string{"slurmctld", "slurmscriptd", "slurmd", "slurmstepd"}

// outage strikes a job that would train for hours. It must fail, long before TCP would give up, and leave no process.
func (s suite) outage(t *testing.T, launcher string, strike func(*testing.T, *machine), struck func()) {
	const job = "#!/bin/sh\nACCEL_COMM_TIMEOUT=15s accel launch --backend=cpu --grace=1s \"$@\" -- digits --epochs=1000000\necho ended with $?\n"
	var first, second *machine
	if launcher == "slurm" {
		first, second = startSlurm(t, s.programs)
		first.write(t, "job", job)
		first.submit(t, "--nodes=2 --output=log job")
	} else {
		first, second = startForMpirun(t, s.programs)
		first.write(t, "job", job)
		first.start(t, "./job --hostfile=hosts --launcher="+launcher, "log")
	}
	first.awaitText(t, "log", "epoch ")
	if len(second.running(slurmsOwn...)) == 0 {
		t.Fatal("nothing of the job runs on the second machine")
	}
	strike(t, second)
	struck()

	log := first.awaitText(t, "log", "ended with")
	t.Log(failed.FindString(log))
	if !failed.MatchString(log) {
		t.Errorf("the job does not fail:\n%s", log)
	}
	for _, m := range []*machine{first, second} {
		await(t, func() error {
			if left := m.running(slurmsOwn...); len(left) > 0 {
				return fmt.Errorf("%s still runs %q", m.name, left)
			}
			return nil
		})
	}
}
