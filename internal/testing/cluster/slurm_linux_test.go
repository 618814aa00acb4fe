package cluster

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/accel/accel/internal/testing/testenv"
)

// slurmConf leaves MpiDefault at none, as Debian does. Each node has four GPUs, and more cores than the host may.
const slurmConf = `ClusterName=test
SlurmctldHost=node1
SlurmUser=root
AuthType=auth/none
CredType=cred/none
StateSaveLocation=/run/slurmctld
SlurmdSpoolDir=/run/slurmd
TmpFS=/run/tmp
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
GresTypes=gpu
NodeName=node[1-2] CPUs=8 Gres=gpu:4
PartitionName=all Nodes=ALL Default=YES State=UP
`

// startSlurm returns its two nodes once both are idle. The first has the controller too.
func startSlurm(t *testing.T, programs string) (first, second *machine) {
	NeedPrograms(t, "slurmctld", "slurmd", "sbatch", "mpirun.openmpi")
	first, second = startPair(t, programs)
	first.write(t, "slurm.conf", slurmConf)
	first.write(t, "gres.conf", "Name=gpu File=/run/gpu[0-3]\n")
	first.write(t, "cgroup.conf", "CgroupPlugin=cgroup/v1\n")
	for _, m := range []*machine{first, second} {
		m.env = append(m.env, "SLURM_CONF="+filepath.Join(m.folder, "slurm.conf"))
		m.run(t, "for i in 0 1 2 3; do mknod /run/gpu$i c 1 3; done; mkdir /run/slurmd /run/slurmctld")
	}
	first.start(t, "exec slurmctld -D -i", "slurmctld.log")
	first.awaitText(t, "slurmctld.log", "Running as primary controller")
	for _, m := range []*machine{first, second} {
		m.start(t, "exec slurmd -D", m.name+".log")
	}
	await(t, func() error {
		if states := first.run(t, "sinfo --noheader --format '%D %T'"); states != "2 idle\n" {
			return fmt.Errorf("the nodes are %s%s", states, first.run(t, "tail *.log"))
		}
		return nil
	})
	return first, second
}

// submit runs sbatch, and returns the job's number.
func (m *machine) submit(t *testing.T, arguments string) string {
	return strings.TrimSpace(m.run(t, "sbatch --parsable "+arguments))
}

var succeeded = regexp.MustCompile(`(?s)JobState=COMPLET.* ExitCode=0:0`)

// batch returns the output of a job, which must succeed.
func (m *machine) batch(t *testing.T, arguments string) string {
	t.Helper()
	job := m.submit(t, arguments)
	log := "slurm-" + job + ".out"
	var state string
	await(t, func() error {
		state = m.run(t, "scontrol show job "+job)
		if strings.Contains(state, "JobState=PENDING") || strings.Contains(state, "JobState=RUNNING") {
			return fmt.Errorf("the job does not end:\n%s%s", state, m.read(log))
		}
		return nil
	})
	if !succeeded.MatchString(state) {
		t.Fatalf("sbatch %s fails:\n%s", arguments, m.read(log))
	}
	return m.read(log)
}
