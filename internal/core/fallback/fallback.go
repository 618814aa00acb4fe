// Package fallback keeps, for each device, the slower ways that accel has had to take and why.
package fallback

import (
	"errors"
	"maps"
	"sync"
)

// Kind names a slower way. Programs and dashboards match these names, so none ever changes.
type Kind string

// The kinds, which docs/backends.md explains.
const (
	PTX                    Kind = "ptx"
	NoBLAS                 Kind = "no_blas"
	ReplayByNode           Kind = "replay_by_node"
	CopyThroughHost        Kind = "copy_through_host"
	CollectivesThroughHost Kind = "collectives_through_host"
)

// ErrNoGraphs is the cause of [ReplayByNode] on a device that is no driver.GraphBuilder.
var ErrNoGraphs = errors.New("the backend has no graphs of its own")

// Log has the latest cause of each kind. The zero value is empty, and any goroutine may use it.
type Log struct {
	mu     sync.Mutex
	causes map[Kind]string
}

// Note records that a slower way is taken. The cause should say what would avoid it, if anything would.
func (l *Log) Note(kind Kind, cause error) {
	text := cause.Error()
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.causes == nil {
		l.causes = map[Kind]string{}
	}
	l.causes[kind] = text
}

// Causes returns a copy of what has been noted.
func (l *Log) Causes() map[Kind]string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.causes)
}

// Keeper is a backend's device that has fallbacks of its own. The core notes its own in the same log.
type Keeper interface {
	FallbackLog() *Log

	// ForeseeFallbacks notes those that work on the device would meet. It blocks while libraries load.
	ForeseeFallbacks(compileBackend string)
}
