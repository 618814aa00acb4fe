package hostqueue

import (
	"errors"
	"slices"

	"github.com/accel/accel/driver"
)

// graph is commands whose arguments have been resolved once. Its launches never overlap, so they share the calls.
type graph []command

// BuildGraph implements driver.GraphBuilder for queues that run brief work at once.
func BuildGraph(nodes []driver.Node, bytes func(driver.Memory) []byte) (driver.Graph, error) {
	recorder := New(0, bytes)
	recorder.RunBriefWorkAtOnce()
	recorder.active.Store(true) // so that it runs nothing
	for i := range nodes {
		if err := nodes[i].Queue(recorder, 0); err != nil {
			return nil, err
		}
	}
	commands := recorder.incoming.commands
	if !slices.ContainsFunc(commands, func(c command) bool { return !c.brief }) {
		return nil, errors.ErrUnsupported // their caller may run them
	}
	return graph(commands), nil
}

func (g graph) Launch(queue driver.Queue, tag uint64) error {
	q := queue.(*Queue)
	q.mu.Lock()
	last := len(g) - 1
	for _, c := range g[:last] {
		c.tag = tag
		q.incoming.commands = append(q.incoming.commands, c)
	}
	c := g[last]
	c.tag = tag
	return q.pushAndUnlock(c)
}

func (graph) Close() error { return nil }
