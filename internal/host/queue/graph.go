package queue

import (
	"errors"
	"slices"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/core/graph"
)

// resolved is commands whose arguments have been resolved once. Its launches never overlap, so they share the calls.
type resolved []command

// BuildGraph implements driver.GraphBuilder for queues that run small operations inline.
func BuildGraph(nodes []driver.Node, bytes func(driver.Memory) []byte) (driver.Graph, error) {
	recorder := New(0, bytes)
	recorder.EnableInline()
	recorder.active.Store(true) // so that it runs nothing
	for i := range nodes {
		if err := nodes[i].Queue(recorder, 0); err != nil {
			return nil, err
		}
	}
	commands := recorder.incoming.commands
	if !slices.ContainsFunc(commands, func(c command) bool { return !c.inline }) {
		return nil, errors.ErrUnsupported // their caller may run them
	}
	markIndependent(commands, nodes)
	return resolved(commands), nil
}

// markIndependent lets neighbours run together unless one writes what another touches. An inline command is quicker done than shared.
func markIndependent(commands []command, nodes []driver.Node) {
	const most = 16
	var together []graph.Node
	for i := range commands {
		c, n := &commands[i], graph.Node{Node: nodes[i], Kernel: commands[i].kernel}
		c.concurrent = len(together) > 0 && len(together) < most && !c.inline && !commands[i-1].inline &&
			!slices.ContainsFunc(together, func(other graph.Node) bool { return graph.Conflicts(&other, &n) })
		if !c.concurrent {
			together = together[:0]
		}
		together = append(together, n)
	}
}

func (g resolved) Launch(queue driver.Queue, tag uint64) error {
	q := queue.(*Queue)
	q.mu.Lock()
	for _, c := range g {
		c.tag = tag
		q.incoming.commands = append(q.incoming.commands, c)
	}
	return q.submitAndUnlock()
}

func (resolved) Close() error { return nil }
