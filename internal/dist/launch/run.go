package launch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/accel/accel/internal/dist/rankenv"
)

// SupervisorCommand is the argument with which this program is to call [Supervise].
const SupervisorCommand = "launch-rank"

const rankVariable = "LAUNCHED_BY_ACCEL_AS" // of a supervisor that no launcher numbers

// Failure is the end of a job that failed, with the status to exit with.
type Failure struct {
	Status int
	Reason string
}

func (f *Failure) Error() string { return f.Reason }

// Run starts the job and waits for it. The first failure or a signal stops it, and is a [*Failure]. Either way it
// returns when every process that the job left on this machine has ended.
func (j *Job) Run(ctx context.Context, launcher string) error {
	s, err := j.chooseStarter(ctx, launcher)
	if err != nil {
		return err
	}
	if j.isLocal() {
		if _, err := exec.LookPath(j.Command[0]); err != nil {
			return err
		}
	} else {
		j.Heartbeat = heartbeatPeriod()
	}
	folder, err := os.MkdirTemp("", "accel-launch")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder) //nolint:errcheck // the job is no worse for it
	commands, err := j.commands(s, folder)
	if err != nil {
		return err
	}

	// A supervisor tells of its rank's failure on stderr, which every launcher brings back, and in order. Their own
	// statuses mix those of the ranks that they then kill.
	failures, mark := make(chan *Failure, 1), []byte(j.ID+" ")
	fail := func(f *Failure) {
		select {
		case failures <- f:
		default:
		}
	}
	supervisors := &monitor{job: j, missed: map[int]int{}}
	if j.Heartbeat > 0 {
		defer every(j.Heartbeat, func() {
			if f := supervisors.tick(); f != nil {
				fail(f)
			}
		})()
	}
	var late lateKill
	for _, cmd := range commands {
		cmd.Stdout = os.Stdout
		cmd.Stderr = &lines{each: func(line []byte) {
			text, note, isNote := bytes.Cut(line, mark)
			_, _ = os.Stderr.Write(text) // there is nowhere to tell of that
			if isNote && !supervisors.hear(note) {
				status, reason, _ := bytes.Cut(bytes.TrimSpace(note), []byte(" "))
				f := &Failure{Status: 1, Reason: string(reason)}
				_, _ = fmt.Sscan(string(status), &f.Status)
				if s.kind == rankenv.OpenMPI {
					late.hear(f)
				}
				fail(f)
			}
		}}
	}
	commands[0].Stdin = os.Stdin
	if f := runAll(commands, 2*j.Grace, failures, func(cmd *exec.Cmd, f *Failure) {
		fail(&Failure{f.Status, cmd.Args[0] + " " + f.Reason})
	}, func(*Failure) {}); f != nil {
		return late.correct(f)
	}
	return nil
}

// lateKill finds a kill that was told first and heard second. Open MPI reads no output for a second after a supervisor
// has died, and then passes on all that is waiting, in any order.
type lateKill struct {
	first, kill *Failure
	firstHeard  time.Time
}

func (l *lateKill) hear(f *Failure) {
	if l.first == nil {
		l.first, l.firstHeard = f, time.Now()
	}
	if l.kill == nil && f.Status == killedStatus && time.Since(l.firstHeard) < killedHeadStart {
		l.kill = f
	}
}

// correct returns the failure to blame for a job that f stopped.
func (l *lateKill) correct(f *Failure) *Failure {
	if f == l.first && l.kill != nil {
		return l.kill
	}
	return f
}

func (j *Job) commands(s starter, folder string) (commands []*exec.Cmd, err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	j.Launcher = s.kind
	if s.home != "" {
		j.Common[rankenv.HomeVariable] = s.home
	}
	encoded, err := j.encode()
	if err != nil {
		return nil, err
	}
	command := func(env map[string]string, args ...string) {
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Env = append(append(entries(env), s.environment()...), jobVariable+"="+encoded) // the last of a name counts
		commands = append(commands, cmd)
	}
	if s.path == "" {
		for rank := range j.size() {
			command(map[string]string{rankVariable: fmt.Sprint(rank)}, self, SupervisorCommand)
		}
		return commands, nil
	}
	args, defaults, err := s.command(j, folder)
	command(defaults, append(append([]string{s.path}, args...), self, SupervisorCommand)...)
	return commands, err
}

// runAll waits until the commands have ended, one has failed, or a signal comes, and then ends all that descends from
// this process. Ended is told of each command that fails, and must put it in failures if that has room.
// Signalled is told of a signal, before anything is stopped. SIGPIPE is one, since a write to a launcher that has died
// would otherwise end this process and leave its descendants.
func runAll(commands []*exec.Cmd, grace time.Duration, failures chan *Failure, ended func(*exec.Cmd, *Failure), signalled func(*Failure)) (first *Failure) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGPIPE)
	defer signal.Stop(signals)
	adoptOrphans()

	var running sync.WaitGroup
	var started []*os.Process
	for _, cmd := range commands {
		cmd.SysProcAttr = childAttributes()
		cmd.WaitDelay = time.Second // a process that it left may hold its output open
		if err := cmd.Start(); err != nil {
			ended(cmd, &Failure{127, "did not start: " + err.Error()})
			break
		}
		started = append(started, cmd.Process)
		running.Go(func() {
			_ = cmd.Wait()
			if !cmd.ProcessState.Success() { // the state has all that matters
				ended(cmd, failureOf(cmd.ProcessState))
			}
			for _, w := range []io.Writer{cmd.Stdout, cmd.Stderr} {
				if l, ok := w.(*lines); ok {
					l.flush()
				}
			}
		})
	}
	done := make(chan struct{})
	go func() {
		running.Wait()
		close(done)
	}()

	select {
	case first = <-failures:
	case s := <-signals:
		first = &Failure{128 + int(s.(syscall.Signal)), "stopped by a signal: " + s.String()}
		signalled(first)
	case <-done:
		select {
		case first = <-failures:
		default:
		}
	}
	stopAll(started, grace)
	<-done
	return first
}

func failureOf(state *os.ProcessState) *Failure {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return &Failure{128 + int(status.Signal()), "ended on a signal: " + status.Signal().String()}
	}
	return &Failure{state.ExitCode(), fmt.Sprint("exited with status ", state.ExitCode())}
}

// stopAll asks the children to end, and once they have, whatever they left. After the grace it kills them all.
func stopAll(children []*os.Process, grace time.Duration) {
	asked := map[int]bool{}
	deadline := time.Now().Add(grace)
	for pause := time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		left := survivors(children)
		if len(left) == 0 || time.Since(deadline) > 5*time.Second { // one that is stuck in the kernel does not die
			return
		}
		for _, p := range left {
			if time.Now().After(deadline) || !asked[p.Pid] && errors.Is(p.Signal(syscall.SIGTERM), errors.ErrUnsupported) {
				_ = p.Kill() // it may just have ended
			}
			asked[p.Pid] = true
		}
		time.Sleep(pause)
	}
}
