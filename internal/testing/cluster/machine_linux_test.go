package cluster

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/accel/accel/internal/testing/testenv"
)

// patience is how long anything may take before the test says that it hangs.
const patience = 3 * time.Minute

const hosts = "127.0.0.1 localhost\n10.77.0.1 node1\n10.77.0.2 node2\n"

// boot is a machine's first process. It reaps orphans until its input ends, as that does if the test is killed.
const boot = `set -e
mount --make-rprivate /
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t tmpfs tmpfs /dev/shm
mount -t tmpfs tmpfs /run
mkdir /run/tmp
printf %s "$2" >/run/hosts
mount --bind /run/hosts /etc/hosts
hostname "$1"
ip link set lo up
echo up
cat
exit`

// machine has its own name, processes, mounts and network, which at first is only loopback. It shares the host's files.
type machine struct {
	name, folder string
	env          []string // of each command
	init         *exec.Cmd
}

func startMachine(t *testing.T, name, folder string) *machine {
	m := &machine{name: name, folder: folder, init: exec.CommandContext(t.Context(), "sh", "-c", boot, "init", name, hosts)}
	m.env = []string{"PATH=" + folder + ":" + os.Getenv("PATH"), "HOME=" + folder, "TMPDIR=/run/tmp"}
	m.init.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNS | syscall.CLONE_NEWNET | syscall.CLONE_NEWPID | syscall.CLONE_NEWUTS | syscall.CLONE_NEWIPC}
	m.init.Stderr = t.Output()
	Must(m.init.StdinPipe()) // which stays open until Wait
	output := Must(m.init.StdoutPipe())
	Need(t, m.init.Start())
	t.Cleanup(func() { _ = m.init.Wait() }) // it is killed, and with it all that runs on the machine
	OK(t, ErrorOf(bufio.NewReader(output).ReadString('\n')))
	return m
}

// startPair returns two machines that are joined by a link. Their folder has the programs.
func startPair(t *testing.T, programs string) (first, second *machine) {
	folder := newFolder(t, programs)
	first = startMachine(t, "node1", folder)
	second = startMachine(t, "node2", folder)
	link := exec.CommandContext(t.Context(), "ip", "link", "add", "eth0", "netns", first.pid(), "type", "veth", "peer", "name", "eth0", "netns", second.pid())
	link.Stderr = t.Output()
	OK(t, link.Run())
	first.run(t, "ip address add 10.77.0.1/24 dev eth0 && ip link set eth0 up")
	second.run(t, "ip address add 10.77.0.2/24 dev eth0 && ip link set eth0 up")
	for _, m := range []*machine{first, second} { // UCX passes over a link that the kernel has not yet marked as running
		m.run(t, "until grep -qx up /sys/class/net/eth0/operstate; do sleep 0.05; done")
	}
	return first, second
}

// newFolder returns one with a link to each of the programs.
func newFolder(t *testing.T, programs string) string {
	folder := t.TempDir()
	for _, entry := range Must(os.ReadDir(programs)) {
		OK(t, os.Symlink(filepath.Join(programs, entry.Name()), filepath.Join(folder, entry.Name())))
	}
	return folder
}

func (m *machine) pid() string { return strconv.Itoa(m.init.Process.Pid) }

func (m *machine) command(ctx context.Context, script string) *exec.Cmd {
	enter := []string{"--target", m.pid(), "--mount", "--net", "--pid", "--uts", "--ipc", "env", "--chdir", m.folder, "--ignore-environment"}
	cmd := exec.CommandContext(ctx, "nsenter", slices.Concat(enter, m.env, []string{"sh", "-c", script})...)
	cmd.WaitDelay = time.Second // what it leaves may hold its output open
	return cmd
}

// try runs a script, and returns all that it printed.
func (m *machine) try(t *testing.T, script string) (string, error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	output, err := m.command(ctx, script).CombinedOutput()
	if ctx.Err() != nil {
		t.Fatalf("%s hangs on %s:\n%s", script, m.name, output)
	}
	return string(output), err
}

func (m *machine) run(t *testing.T, script string) string {
	t.Helper()
	output, err := m.try(t, script)
	if err != nil {
		t.Fatalf("%s on %s: %v\n%s", script, m.name, err, output)
	}
	return output
}

// start runs a script in the background, with its output in a file of the folder.
func (m *machine) start(t *testing.T, script, log string) {
	m.run(t, fmt.Sprintf("(%s) >%s 2>&1 </dev/null &", script, log))
}

func (m *machine) write(t *testing.T, name, text string) {
	OK(t, os.WriteFile(filepath.Join(m.folder, name), []byte(text), 0o700))
}

// read returns "" for a file that is not there yet.
func (m *machine) read(name string) string {
	text, _ := os.ReadFile(filepath.Join(m.folder, name))
	return string(text)
}

// running returns the command lines of the machine's processes, other than those of some programs.
func (m *machine) running(except ...string) (commands []string) {
	for _, process := range Must(filepath.Glob("/proc/" + m.pid() + "/root/proc/[0-9]*")) {
		name, _ := os.ReadFile(process + "/comm") // it may just have ended
		line, _ := os.ReadFile(process + "/cmdline")
		program := strings.TrimSpace(string(name))
		isInit := filepath.Base(process) == "1" || string(line) == "cat\x00"
		if len(line) > 0 && !isInit && !slices.Contains(except, program) {
			commands = append(commands, strings.ReplaceAll(string(line), "\x00", " "))
		}
	}
	return commands
}

// await polls until look returns nil, and fails with its last error if that takes too long.
func await(t *testing.T, look func() error) {
	t.Helper()
	err := look()
	for start := time.Now(); err != nil && time.Since(start) < patience; err = look() {
		time.Sleep(100 * time.Millisecond)
	}
	OK(t, err)
}

// awaitText returns a file once it has the text.
func (m *machine) awaitText(t *testing.T, name, text string) string {
	t.Helper()
	await(t, func() error {
		if !strings.Contains(m.read(name), text) {
			return fmt.Errorf("%s never says %q:\n%s", name, text, m.read(name))
		}
		return nil
	})
	return m.read(name)
}
