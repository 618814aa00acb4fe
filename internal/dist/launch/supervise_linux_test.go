package launch

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	. "github.com/accel/accel/internal/testing/testenv"
)

func TestMain(m *testing.M) {
	if os.Getenv(jobVariable) != "" {
		os.Exit(Supervise())
	}
	m.Run()
}

// The test stands for a launcher's daemon that is killed, which closes the supervisor's stderr and sends it no signal.
func TestASupervisorThatNobodyHearsStopsAllThatItsRankStarted(t *testing.T) {
	j := &Job{
		Nodes: []node{{Host: "a", Slots: firstSlots(1)}}, Common: map[string]string{"WORLD_SIZE": "1"}, Dir: t.TempDir(),
		Command: []string{"sh", "-c", "sleep 60 & echo $!; wait"}, Grace: time.Second, Heartbeat: 10 * time.Millisecond,
	}
	supervisor := exec.CommandContext(t.Context(), Must(os.Executable()))
	supervisor.Env = append(os.Environ(), jobVariable+"="+Must(j.encode()), rankVariable+"=0")
	output := Must(supervisor.StdoutPipe())
	notes := Must(supervisor.StderrPipe())
	OK(t, supervisor.Start())
	var pid int
	Must(fmt.Fscan(output, &pid))
	grandchild := Must(os.FindProcess(pid))

	OK(t, notes.Close())
	Fails(t, supervisor.Wait(), nil, fmt.Sprint("exit status ", 128+int(syscall.SIGPIPE)))
	Fails(t, grandchild.Kill(), os.ErrProcessDone)
}
