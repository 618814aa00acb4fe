package launch

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
	"time"

	"github.com/accel/accel/internal/dist/rankenv"
)

// A rank that is killed can take longer to vanish than its peers take to crash for want of it. So every other kind of
// failure is told a little later, and the kill gets the blame.
const (
	killedStatus    = 128 + int(syscall.SIGKILL)
	killedHeadStart = 300 * time.Millisecond
)

// Supervise runs this process's rank of the job in its environment, ends whatever that leaves, and returns the status
// to exit with.
func Supervise() int {
	j, err := decodeJob()
	if err != nil {
		fmt.Fprintln(os.Stderr, "accel:", err)
		return 1
	}
	daemon := os.Getppid()
	status, signalled := j.supervise()
	if status != 0 && !signalled && j.Heartbeat > 0 && j.Launcher == rankenv.OpenMPI {
		j.stopCutOffDaemon(daemon)
	}
	return status
}

func (j *Job) supervise() (status int, signalled bool) {
	who, failures := "a rank", make(chan *Failure, 1)
	note := func(f *Failure) string { return fmt.Sprintf("%s %d %s %s", j.ID, f.Status, who, f.Reason) }
	tell := func(_ *exec.Cmd, f *Failure) {
		if j.size() > 1 && f.Status != killedStatus {
			time.Sleep(killedHeadStart)
		}
		fmt.Fprintln(os.Stderr, note(f))
		failures <- f
	}
	// A signal is told before the failures that it causes, but after one for which a launcher sent it.
	tellSignal := func(f *Failure) {
		signalled = true
		if j.size() > 1 {
			time.Sleep(min(killedHeadStart, j.Grace) / 2)
		}
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // the rank must be stopped even if nobody listens
		fmt.Fprintln(os.Stderr, note(&Failure{f.Status, "had its supervisor " + f.Reason}))
	}
	r, err := j.ownRank()
	var cmd *exec.Cmd
	if err == nil {
		who = fmt.Sprintf("rank %d on %s", r.Rank, r.Host)
		cmd, err = j.command(r)
	}
	if err != nil {
		tell(nil, &Failure{1, "did not start: " + err.Error()})
		return 1, false
	}
	defer j.beat(r.Rank)()
	dismiss := leaveWitness(note(&Failure{killedStatus, "had its supervisor killed"}))
	defer dismiss()
	if f := runAll([]*exec.Cmd{cmd}, j.Grace, failures, tell, tellSignal); f != nil {
		return f.Status, signalled
	}
	if output, ok := cmd.Stdout.(*lines); ok && output.lost != nil {
		tell(nil, &Failure{1, "lost its output: " + output.lost.Error()})
		return 1, false
	}
	return 0, false
}

func (j *Job) ownRank() (Rank, error) {
	rank, err := strconv.Atoi(os.Getenv(rankVariable))
	if j.Launcher != "" {
		var p rankenv.Place
		if p, err = rankenv.ReadLauncher(os.Getenv, j.Launcher); err == nil && p.Size != j.size() {
			err = fmt.Errorf("the launcher started %d ranks, not %d", p.Size, j.size())
		}
		rank = p.Rank
	}
	if err != nil {
		return Rank{}, err
	}
	return j.rank(rank), nil
}

func (j *Job) command(r Rank) (*exec.Cmd, error) {
	if err := os.Chdir(j.Dir); err != nil {
		return nil, err
	}
	if err := j.localise(r); err != nil {
		return nil, err
	}
	// Ranks share the machine's cores.
	if local, _ := strconv.Atoi(r.Env["LOCAL_SIZE"]); local > 1 && os.Getenv("GOMAXPROCS") == "" {
		r.Env["GOMAXPROCS"] = strconv.Itoa(max(runtime.GOMAXPROCS(0)/local, 1))
	}
	for _, name := range []string{jobVariable, rankVariable, rankenv.DeviceVariable} {
		if err := os.Unsetenv(name); err != nil {
			return nil, err
		}
	}
	for name, value := range r.Env { // here, since PATH may be among them
		if err := os.Setenv(name, value); err != nil {
			return nil, err
		}
	}

	cmd := exec.Command(j.Command[0], j.Command[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	switch {
	case j.LogStem != "":
		if err := os.MkdirAll(filepath.Dir(j.LogStem), 0o777); err != nil {
			return nil, err
		}
		log, err := os.OpenFile(fmt.Sprintf("%s_rank%d.log", j.LogStem, r.Rank), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
		if err != nil {
			return nil, err
		}
		cmd.Stdout, cmd.Stderr = log, log
	case j.Prefix:
		cmd.Stdout = prefixed(os.Stdout, r.Rank)
		cmd.Stderr = prefixed(os.Stderr, r.Rank)
	}
	return cmd, nil
}

// prefixed writes each line whole, so that those of two ranks do not mix.
func prefixed(w io.Writer, rank int) *lines {
	l := new(lines)
	l.each = func(line []byte) {
		ending := "\n"
		if bytes.ContainsAny(line, "\r\n") {
			ending = ""
		}
		if _, err := fmt.Fprintf(w, "[%d] %s%s", rank, line, ending); err != nil {
			l.lost = err
		}
	}
	return l
}
