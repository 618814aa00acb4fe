package timeline

import (
	"encoding/json"
	"fmt"
	"time"
)

// Chrome prints entries as the events of a Chrome trace. Each device is a process with a thread for each stream,
// and the host is another. The zero value is ready.
type Chrome struct {
	Text []byte // what has been printed, for the caller to take

	processes map[string]int
	threads   map[[2]uint64]bool
	events    int
}

// What comes before and after the events.
const (
	ChromeHead = `{"displayTimeUnit":"ns","traceEvents":[`
	ChromeTail = "\n]}\n"
)

// Add prints an entry's events.
func (c *Chrome) Add(e *Entry) {
	slice := func(category string, process int, thread uint64, args string) {
		c.event(`"ph":"X","cat":"%s","name":%s,"pid":%d,"tid":%d,"ts":%s,"dur":%s,"args":{%s}`,
			category, quote(e.Name), process, thread, micros(e.Start), micros(e.Duration), args)
	}
	async := func(category string, process int) {
		id := c.events
		for phase, at := range []time.Duration{e.Start, e.Start + e.Duration} {
			c.event(`"ph":"%c","cat":"%s","name":%s,"pid":%d,"tid":0,"id2":{"local":"%#x"},"ts":%s,"args":{"device":%s,"stream":%d}`,
				"be"[phase], category, quote(e.Name), process, id, micros(at), quote(e.Device), e.Track)
		}
	}
	switch e.Kind {
	case Operation, StreamWait:
		process, thread := c.thread(e.Device, "stream", e.Track)
		slice(map[Kind]string{Operation: "operation", StreamWait: "wait"}[e.Kind], process, thread, fmt.Sprintf(`"bytes":%d,"queued":%s`, e.Bytes, micros(e.Queued)))
	case InsertedWait:
		process, thread := c.thread(e.Device, "stream", e.Track)
		c.event(`"ph":"i","s":"t","cat":"wait","name":%s,"pid":%d,"tid":%d,"ts":%s`, quote(e.Name), process, thread, micros(e.Start))
	case StreamRange:
		async("range", c.process(e.Device))
	case HostWait:
		async("wait", c.process("host"))
	case HostRange:
		process, thread := c.thread("host", "ranges", e.Track)
		slice("range", process, thread, "")
	case Memory:
		process := c.process(e.Device)
		c.event(`"ph":"i","s":"p","cat":"memory","name":%s,"pid":%d,"tid":0,"ts":%s,"args":{"bytes":%d}`, quote(e.Name), process, micros(e.Start), e.Bytes)
		c.event(`"ph":"C","name":"memory","pid":%d,"ts":%s,"args":{"allocated":%d,"reserved":%d}`, process, micros(e.Start), e.Allocated, e.Reserved)
	}
}

// Note prints a remark across the whole trace.
func (c *Chrome) Note(at time.Duration, text string) {
	c.event(`"ph":"i","s":"g","name":%s,"pid":%d,"tid":0,"ts":%s`, quote(text), c.process("host"), micros(at))
}

func (c *Chrome) event(format string, args ...any) {
	c.events++
	if c.events > 1 {
		c.Text = append(c.Text, ',')
	}
	c.Text = append(c.Text, "\n{"...)
	c.Text = fmt.Appendf(c.Text, format, args...)
	c.Text = append(c.Text, '}')
}

func (c *Chrome) process(name string) int {
	if c.processes == nil {
		c.processes = map[string]int{}
		c.threads = map[[2]uint64]bool{}
	}
	if c.processes[name] == 0 {
		c.processes[name] = len(c.processes) + 1
		c.event(`"ph":"M","name":"process_name","pid":%d,"args":{"name":%s}`, c.processes[name], quote(name))
	}
	return c.processes[name]
}

// thread numbers threads apart from processes, since Perfetto takes one of the same number for the main thread.
func (c *Chrome) thread(processName, kind string, track uint64) (process int, thread uint64) {
	process = c.process(processName)
	thread = 1000 + track
	if key := [2]uint64{uint64(process), thread}; !c.threads[key] {
		c.threads[key] = true
		c.event(`"ph":"M","name":"thread_name","pid":%d,"tid":%d,"args":{"name":"%s %d"}`, process, thread, kind, track)
	}
	return process, thread
}

func quote(text string) []byte {
	quoted, _ := json.Marshal(text) // a string always has a form
	return quoted
}

func micros(d time.Duration) string { return fmt.Sprintf("%.3f", float64(d)/1e3) }
