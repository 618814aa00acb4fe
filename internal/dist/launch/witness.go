package launch

import (
	"os"
	"os/exec"
)

// leaveWitness starts a process that prints a line on stderr if this one ends before it calls dismiss, since a
// process that is killed can tell nothing itself. The witness is in this one's process group, so it says nothing when
// a launcher kills the group. On a system with no shell there is none.
func leaveWitness(line string) (dismiss func()) {
	witness := exec.Command("/bin/sh", "-c", `read -r nothing; printf '%s\n' "$0" >&2`, line)
	witness.Env = []string{}
	witness.Stderr = os.Stderr
	if _, err := witness.StdinPipe(); err != nil { // which stays open until Wait, or the end of this process
		return func() {}
	}
	if err := witness.Start(); err != nil {
		return func() {}
	}
	return func() { // it may have been stopped already, with what the rank left
		_ = witness.Process.Kill()
		_ = witness.Wait()
	}
}
