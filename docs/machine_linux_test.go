package docs

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	. "github.com/accel/accel/internal/testing/testenv"
)

const module = "github.com/accel/accel"

// machine is a user's: it has Go, and reaches accel only through a git URL that leads to a copy of the working tree.
// Other modules come from this machine's own cache.
type machine struct {
	checkout string // that copy
	project  string // a module of the user's
	env      []string
}

func newMachine(t *testing.T) *machine {
	home := t.TempDir()
	m := &machine{checkout: filepath.Join(home, "accel"), project: filepath.Join(home, "project"), env: os.Environ()}
	for _, dir := range Modules(t) {
		m.run(t, dir, "go mod download")
	}
	cache := strings.TrimSpace(m.run(t, Root(), "go list -m all >/dev/null && go env GOMODCACHE"))
	m.env = append(m.env,
		"CHECKOUT="+m.checkout, "GOBIN="+home+"/bin", "PATH="+home+"/bin:"+os.Getenv("PATH"), "ACCEL_CACHE_DIR="+home,
		"GOMODCACHE="+home+"/modules", "GOPROXY=file://"+cache+"/cache/download", "GOPRIVATE="+module, "GONOPROXY="+module, "GOSUMDB=off",
		"GOFLAGS=-modcacherw -trimpath", "CGO_ENABLED=0", "ACCEL_BACKEND=cpu", "CFLAGS=-O0",
		"GIT_CONFIG_GLOBAL=/dev/null", "GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=url.file://"+m.checkout+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+module)
	m.run(t, Root(), `mkdir "$CHECKOUT" && git ls-files -z --cached --others --exclude-standard | tar --null --ignore-failed-read -cT - | tar -xC "$CHECKOUT"`)
	m.run(t, m.checkout, "git init -qb main && git add -A && git -c user.name=test -c user.email=test@example.com commit -qm release && git tag v0.1.0")
	m.run(t, home, "mkdir project && cd project && go mod init example.com/project")
	return m
}

// command returns a shell that, when ctx ends, is killed with all that it has started.
func (m *machine) command(ctx context.Context, dir, script string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "bash", "-euo", "pipefail", "-c", script)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = dir, m.env, &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	return cmd
}

// run returns what a script prints, and ends the test if it fails.
func (m *machine) run(t *testing.T, dir, script string) string {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd := m.command(t.Context(), dir, script)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil {
		t.Fatalf("%s: %v\n%s%s", script, err, &stdout, &stderr)
	}
	return stdout.String()
}

func write(t *testing.T, file, text string) {
	OK(t, os.MkdirAll(filepath.Dir(file), 0o777))
	OK(t, os.WriteFile(file, []byte(text), 0o666))
}

// Each step uses what those before it have installed.
func TestTheManualOnAUsersMachine(t *testing.T) {
	Sweep(t, "it installs accel into a fresh module cache")
	Need(t, ErrorOf(os.Stat(filepath.Join(Root(), ".git"))))
	NeedPrograms(t, "bash", "git", "tar", "cc", "python3")
	DependOnTheTree(t)
	m := newMachine(t)
	_ = t.Run("install", m.install) && t.Run("tutorial", m.tutorial) && t.Run("snippets", m.snippets) &&
		t.Run("programs", m.programs) && t.Run("commands", m.commands) && t.Run("archives", m.archives)
}
