package cluster

import (
	"bufio"
	"net"
	"os"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"

	. "github.com/accel/accel/internal/testing/testenv"
)

// ssh stands in for that program. Like it, it crosses the link, passes on no variable, and starts a process that is not
// its own descendant.
const ssh = `#!/bin/bash
while [[ $1 == -* ]]; do shift; done
exec 3<>"/dev/tcp/$1/514" || exit 255
shift
echo "$*" >&3
exec cat <&3
`

// listen returns a listener within the machine's own network.
func (m *machine) listen(t *testing.T, address string) net.Listener {
	network := Must(os.Open("/proc/" + m.pid() + "/ns/net"))
	defer network.Close() //nolint:errcheck // it was only read
	var listener net.Listener
	failed := make(chan error)
	go func() {
		runtime.LockOSThread() // for good, so that the thread ends with the goroutine
		err := unix.Setns(int(network.Fd()), unix.CLONE_NEWNET)
		if err == nil {
			listener, err = net.Listen("tcp4", address)
		}
		failed <- err
	}()
	OK(t, <-failed)
	t.Cleanup(func() { OK(t, listener.Close()) })
	return listener
}

// serveShell runs the commands that ssh sends.
func (m *machine) serveShell(t *testing.T) {
	m.write(t, "ssh", ssh)
	listener := m.listen(t, ":514")
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close() //nolint:errcheck // the link may be cut
				script, err := bufio.NewReader(conn).ReadString('\n')
				if err != nil {
					return
				}
				cmd := m.command(t.Context(), script)
				cmd.Stdout, cmd.Stderr = conn, conn
				_ = cmd.Run() // its output tells
			}()
		}
	}()
}

// startForMpirun returns two machines, of which the first can start programs on the second. The file hosts names both.
func startForMpirun(t *testing.T, programs string) (first, second *machine) {
	NeedPrograms(t, "mpirun.openmpi", "mpiexec.hydra")
	first, second = startPair(t, programs)
	first.write(t, "hosts", "node1 slots=1\nnode2 slots=1\n")
	second.serveShell(t)
	return first, second
}
