package workers

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
)

// Task is work in independent pieces.
type Task interface {
	Run(w *Worker, piece int)
}

// share is a contiguous run of pieces, on a cache line of its own. Each worker
// starts on its own share, so that successive operations on one array find
// their parts in the same core's cache, and then takes from the others.
type share struct {
	next atomic.Int64
	end  int64
	_    [48]byte
}

// job is a task that is open to helpers. Each worker owns one and reuses it.
type job struct {
	task     Task
	shares   []share
	briefFor *Source
	priority int
	joined   int // members that have joined; guarded by pool.mu

	members     atomic.Int32  // the owner and its helpers
	helpersLeft chan struct{} // signalled by the last member, unless that is the owner
	waitDecided atomic.Bool   // set by the first of two: the owner as it blocks, and the last helper as it leaves

	mu          sync.Mutex
	err         error
	failedPiece int
}

// Parallel runs every piece of the task, with the help of idle workers, and
// returns when all have ended. A piece that panics does not stop the others; it
// returns the first such piece, and its error.
//
// If each piece is sure to end within milliseconds, briefFor is the source that the task is from, and otherwise nil.
func (w *Worker) Parallel(task Task, pieces int, briefFor *Source) (failed int, err error) {
	if pieces == 1 {
		return 0, runPiece(w, task, 0)
	}
	j := &w.job
	j.task, j.briefFor, j.priority, j.err = task, briefFor, w.priority, nil
	count := min(w.threads, pieces)
	j.shares = slices.Grow(j.shares[:0], count)[:count]
	for i := range j.shares {
		j.shares[i].next.Store(int64(i * pieces / count))
		j.shares[i].end = int64((i + 1) * pieces / count)
	}
	if count <= 1 {
		j.runShares(w, 0, false)
		return j.failedPiece, j.err
	}

	j.members.Store(1)
	j.waitDecided.Store(false)
	pool.mu.Lock()
	j.joined = 1
	pool.jobs = append(pool.jobs, j)
	pool.openJobs.Add(1)
	noteWaitingLocked()
	spawnLocked(int(pool.readySources.Load()) + count - 1)
	pool.mu.Unlock()

	j.runShares(w, 0, false)
	if j.members.Add(-1) > 0 {
		j.awaitHelpers()
	}
	return j.failedPiece, j.err
}

// awaitHelpers gives up the owner's place in the pool if it has to block, since a helper that has paused may need that
// place to go on. The last helper takes it back for the owner.
func (j *job) awaitHelpers() {
	for start := now(); len(j.helpersLeft) == 0 && now()-start <= spinTime/4; {
		relax()
	}
	if len(j.helpersLeft) == 0 && !j.waitDecided.Swap(true) {
		leavePool()
	}
	<-j.helpersLeft
}

// joinJobLocked joins the first open job, of which there is one, and returns the share to start on.
func joinJobLocked() (j *job, firstShare int) {
	j = firstJobLocked()
	j.members.Add(1)
	j.joined++
	return j, j.joined - 1
}

func (j *job) help(w *Worker, firstShare int) {
	w.priority = j.priority
	j.runShares(w, firstShare, true)
	if j.members.Add(-1) > 0 {
		return
	}
	if ownerHasLeft := j.waitDecided.Swap(true); ownerHasLeft {
		rejoinPool()
	}
	j.helpersLeft <- struct{}{}
}

// runShares runs pieces until none is left to start, and closes the job. A
// helper leaves early for a source that waits, so that one long operation does not
// hold up other streams. The owner pauses instead.
func (j *job) runShares(w *Worker, firstShare int, isHelper bool) {
	for i := range j.shares {
		s := &j.shares[(firstShare+i)%len(j.shares)]
		for s.next.Load() < s.end {
			if isHelper && (w.Contended() || w.isGuest() && w.goal.isMet()) {
				return
			}
			if !isHelper {
				w.makeWay()
			}
			piece := s.next.Add(1) - 1
			if piece >= s.end {
				break
			}
			if err := runPiece(w, j.task, int(piece)); err != nil {
				j.fail(int(piece), err)
			}
			w.ShareThread()
		}
	}
	pool.mu.Lock()
	if i := slices.Index(pool.jobs, j); i >= 0 {
		pool.jobs = slices.Delete(pool.jobs, i, i+1)
		pool.openJobs.Add(-1)
		noteWaitingLocked()
	}
	pool.mu.Unlock()
}

func (j *job) fail(piece int, err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.err == nil || piece < j.failedPiece {
		j.err, j.failedPiece = err, piece
	}
}

func runPiece(w *Worker, task Task, piece int) (err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case error:
			err = r
		default:
			err = errors.New("panic: " + fmt.Sprint(r))
		}
	}()
	task.Run(w, piece)
	return nil
}
