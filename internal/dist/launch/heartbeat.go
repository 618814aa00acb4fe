package launch

import (
	"fmt"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/accel/accel/internal/dist/rankenv"
)

// A launcher may wait for a dead machine for many minutes, and the ranks that would have told of it may have been killed
// by their MPI. So in a job on other machines each supervisor says now and then that it is there.
const (
	beatsInTimeout = 4
	beatsMissed    = 6 // which is longer than the timeout, so that a rank's own error comes first

	aliveNote = "alive"
	doneNote  = "done"
)

// heartbeatPeriod follows the ranks' own timeout.
func heartbeatPeriod() time.Duration {
	timeout, err := rankenv.Timeout(os.Getenv)
	if err != nil { // which is for the ranks to tell
		timeout = rankenv.DefaultTimeout
	}
	return max(timeout/beatsInTimeout, time.Second)
}

// every calls f in the background until stop, which waits for a call that is under way. It skips the periods in which
// this process is suspended.
func every(period time.Duration, f func()) (stop func()) {
	ticker := time.NewTicker(period)
	stopped := make(chan struct{})
	go func() {
		for {
			select {
			case <-ticker.C:
				f()
			case <-stopped:
				return
			}
		}
	}()
	return func() {
		ticker.Stop()
		stopped <- struct{}{}
	}
}

// beat tells the launcher that a rank's supervisor is there, until stop tells that it is done.
func (j *Job) beat(rank int) (stop func()) {
	if j.Heartbeat == 0 {
		return func() {}
	}
	say := func(note string) { fmt.Fprintln(os.Stderr, j.ID, note, rank) }
	say(aliveNote)
	stopBeating := every(j.Heartbeat, func() { say(aliveNote) })
	return func() {
		stopBeating()
		say(doneNote)
	}
}

// monitor finds a supervisor that has fallen silent. One that has not been heard yet may still be in Slurm's queue.
type monitor struct {
	job *Job

	mu     sync.Mutex
	missed map[int]int // beats, by rank
}

// hear reports whether a note is a heartbeat's.
func (m *monitor) hear(note []byte) bool {
	var word string
	var rank int
	_, err := fmt.Sscan(string(note), &word, &rank)
	if word != aliveNote && word != doneNote {
		return false
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case err != nil || rank < 0 || rank >= m.job.size(): // other output has cut into it
	case word == aliveNote:
		m.missed[rank] = 0
	default:
		delete(m.missed, rank)
	}
	return true
}

// tick is called once in each period, and returns the failure of a silent rank, or nil.
func (m *monitor) tick() *Failure {
	m.mu.Lock()
	defer m.mu.Unlock()
	silent := -1
	for rank := range m.missed {
		if m.missed[rank]++; m.missed[rank] >= beatsMissed {
			silent = max(silent, rank)
		}
	}
	if silent < 0 {
		return nil
	}
	const reason = "rank %d on %s has not been heard from for over %v; a machine or a link of the job may be down"
	return &Failure{1, fmt.Sprintf(reason, silent, m.job.rank(silent).Host, (beatsMissed-1)*m.job.Heartbeat)}
}

// stopCutOffDaemon is for a supervisor of Open MPI's that has told of a failure. If that was heard, mpirun ends this
// process. If not, the daemon that started it is cut off, and would stay until TCP gave up.
func (j *Job) stopCutOffDaemon(daemon int) {
	time.Sleep(2 * j.Grace)
	if p, err := os.FindProcess(daemon); err == nil && os.Getppid() == daemon {
		_ = p.Signal(syscall.SIGTERM) // it may just have ended
	}
}
