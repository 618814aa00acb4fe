package accel

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"text/tabwriter"
	"time"

	"github.com/accel/accel/internal/core/timeline"
)

// defaultEntries is the length of a recording, unless its options say otherwise.
const defaultEntries = 1 << 20

// RecorderOptions are those of [StartRecorder]. The zero value is the default.
type RecorderOptions struct {
	// MaxEntries is how many of the latest entries the trace keeps, at about 100 bytes each. The default
	// is 2^20. The times by operation count the dropped ones too.
	MaxEntries int
}

// Recorder notes the launches, copies, waits, ranges and allocations of every stream of the process, with the
// devices' own times. Any goroutine may call its methods, and those that read give what has finished so far.
// While one runs, a graph is replayed operation by operation.
type Recorder struct {
	stop sync.Once
	log  recording
}

// recording is a [timeline.Sink].
type recording struct {
	started time.Duration
	limit   int

	mu      sync.Mutex
	entries []timeline.Entry // a ring, once it is full
	added   int
	times   map[[2]string]OperationTime
}

// OperationTime is the time that one device spent on one kind of operation.
type OperationTime struct {
	Name, Device string
	Count        int
	Total, Max   time.Duration
}

// StartRecorder returns a recorder, which the caller should stop.
func StartRecorder(options RecorderOptions) (*Recorder, error) {
	if options.MaxEntries < 0 {
		return nil, failure("StartRecorder", "", invalid("MaxEntries is %d, and must be at least 0", options.MaxEntries))
	}
	r := &Recorder{log: recording{started: timeline.Now(), limit: cmp.Or(options.MaxEntries, defaultEntries), times: map[[2]string]OperationTime{}}}
	timeline.Attach(&r.log)
	return r, nil
}

// Stop waits for the work that has been recorded, and ends the recording. If ctx ends first it still does,
// without that work. Stopping again does nothing.
func (r *Recorder) Stop(ctx context.Context) (err error) {
	if r != nil {
		r.stop.Do(func() { err = failure("Recorder.Stop", "", timeline.Detach(orBackground(ctx), &r.log)) })
	}
	return err
}

func (l *recording) Flush() {}

func (l *recording) Add(e *timeline.Entry) {
	if e.Queued < l.started {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.entries) < l.limit {
		l.entries = append(l.entries, *e)
	} else {
		l.entries[l.added%l.limit] = *e
	}
	l.added++
	if e.Kind == timeline.Operation {
		key := [2]string{e.Name, e.Device}
		t := l.times[key]
		l.times[key] = OperationTime{e.Name, e.Device, t.Count + 1, t.Total + e.Duration, max(t.Max, e.Duration)}
	}
}

// Operations returns the time taken by each kind of operation, the longest first.
func (r *Recorder) Operations() []OperationTime {
	if r == nil {
		return nil
	}
	timeline.Flush()
	r.log.mu.Lock()
	defer r.log.mu.Unlock()
	return slices.SortedFunc(maps.Values(r.log.times), func(a, b OperationTime) int {
		return cmp.Or(cmp.Compare(b.Total, a.Total), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Device, b.Device))
	})
}

func (r *Recorder) write(op string, w io.Writer, write func() error) error {
	switch {
	case r == nil:
		return failure(op, "", errNil("recorder"))
	case w == nil:
		return failure(op, "", errNil("writer"))
	}
	return failure(op, "", write())
}

// WriteTable prints [Recorder.Operations] for people to read.
func (r *Recorder) WriteTable(w io.Writer) error {
	return r.write("Recorder.WriteTable", w, func() error {
		operations := r.Operations()
		all := time.Duration(0)
		for _, t := range operations {
			all += t.Total
		}
		table := tabwriter.NewWriter(w, 0, 0, 2, ' ', tabwriter.AlignRight)
		fmt.Fprintln(table, "share\ttotal ms\tcalls\tmean µs\tmax µs\tdevice\t  operation")
		for _, t := range operations {
			total := float64(t.Total)
			fmt.Fprintf(table, "%.1f%%\t%.3f\t%d\t%.1f\t%.1f\t%s\t  %s\n",
				100*total/float64(max(all, 1)), total/1e6, t.Count, total/1e3/float64(t.Count), float64(t.Max)/1e3, t.Device, t.Name)
		}
		return table.Flush()
	})
}

// WriteTrace writes the entries as Chrome's trace JSON, which Perfetto opens.
func (r *Recorder) WriteTrace(w io.Writer) error {
	return r.write("Recorder.WriteTrace", w, func() error {
		timeline.Flush()
		r.log.mu.Lock()
		entries, dropped := slices.Clone(r.log.entries), r.log.added-len(r.log.entries)
		r.log.mu.Unlock()
		slices.SortStableFunc(entries, func(a, b timeline.Entry) int { return cmp.Compare(a.Start, b.Start) })

		chrome := timeline.Chrome{Text: []byte(timeline.ChromeHead)}
		if dropped > 0 {
			chrome.Note(entries[0].Start, fmt.Sprintf("%d earlier entries were dropped", dropped))
		}
		for i := range entries {
			chrome.Add(&entries[i])
			if len(chrome.Text) > 1<<16 {
				if _, err := w.Write(chrome.Text); err != nil {
					return err
				}
				chrome.Text = chrome.Text[:0]
			}
		}
		_, err := w.Write(append(chrome.Text, timeline.ChromeTail...))
		return err
	})
}
