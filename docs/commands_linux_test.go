package docs

import (
	"bufio"
	"context"
	"maps"
	"net/http"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	. "github.com/accel/accel/internal/testing/testenv"
)

var (
	isCommand = regexp.MustCompile(`^(accel |go (run|test|install|get|generate|tool) |scripts/|bench/|\.ci/)`)
	selects   = regexp.MustCompile(`-(?:bench|run) (\S+)`)

	// placeholders turns a synopsis into a command.
	placeholders = strings.NewReplacer(
		`[list\|clear\|build]`, "list", "[DIR...]", "examples/nbody", "[NAME...]", "alloc", "[", "", "]", "", " ...", " --help",
		"--device D", "--device cpu", "--timeout T", "--timeout 1m", "NAME", "alloc", "SHELL", "bash", "PROGRAM ARGS", "echo rank",
		"PHOTO...", "--help", "FILE", "memory.pickle", "BEFORE AFTER", "memory.pickle memory.pickle", "FOLDER", "released linux/"+runtime.GOARCH,
		"-operations N -seed N", "-operations 1 -seed 1", "-kernels.seed N -kernels.count N", "-kernels.seed 1 -kernels.count 1",
		"-kernels.count N", "-kernels.count 1",
	)

	// arguments completes a command that the text only names.
	arguments = map[string]string{
		"accel gen": "examples/nbody", "accel gen --check": "examples/nbody", "accel launch": "-n 1 -- echo rank",
		"accel mem replay": "memory.pickle", "accel mem summary": "memory.pickle", "accel mem view": "memory.pickle -o page.html",
		"go tool pprof":   "-top device.pprof",
		"bench/versus.py": "--help", "bench/sweep.py": "--help", "bench/kernels.py": "--help", "bench/snapshots.py": "accel 1000",
		"bench/neon.py": "--help", "bench/embed.py": "--help", "bench/generate.py": "--help", "bench/classify.py": "--help",
	}
)

func (m *machine) commands(t *testing.T) {
	m.run(t, m.checkout, "cp ../project/memory.pickle . && accel mem pprof memory.pickle -o device.pprof")
	commands := slices.DeleteFunc(spans(), func(s string) bool { return !isCommand.MatchString(s) })
	scripts := blocks("sh")
	delete(scripts, "README.md 2")      // the installation
	delete(scripts, "collectives.md 1") // internal/testing/cluster runs these two
	delete(scripts, "collectives.md 2")
	for _, name := range slices.Sorted(maps.Keys(scripts)) {
		if strings.HasPrefix(scripts[name], "cd ") {
			t.Run(name, func(t *testing.T) { m.run(t, m.checkout, scripts[name]) })
			continue
		}
		for line := range strings.Lines(scripts[name]) {
			line, _, _ = strings.Cut(line, "#")
			commands = append(commands, strings.TrimSpace(line))
		}
	}
	for i, command := range commands {
		commands[i] = strings.Join(strings.Fields(placeholders.Replace(command)+" "+arguments[command]), " ")
	}
	slices.Sort(commands)
	for _, command := range slices.Compact(commands) { // several synopses may come to one command
		t.Run(command, func(t *testing.T) { m.try(t, command) })
	}
}

func (m *machine) try(t *testing.T, command string) {
	switch {
	case command == getTool: // it has been run, in the user's module
	case strings.HasPrefix(command, ".ci/"):
		script, _, _ := strings.Cut(command, " ")
		m.run(t, m.checkout, "test -x "+script+" && bash -n "+script)
	case command == "go test ./..." || command == "go generate ./...": // this is a part of the first
		Contains(t, read("../.ci/run"), "\n"+command+"\n")
	case strings.HasPrefix(command, "go test"):
		m.list(t, command)
	case command == "go run ./examples/serve":
		m.serve(t, command+" --addr 127.0.0.1:0")
	default:
		m.run(t, m.checkout, command)
	}
}

// list requires the packages of a test command to take its flags, and to have something that they select.
func (m *machine) list(t *testing.T, command string) {
	pattern := "."
	for _, match := range selects.FindAllStringSubmatch(command, -1) {
		pattern = match[1]
	}
	kind := "Test"
	if strings.Contains(command, "-bench") {
		kind = "Benchmark"
	}
	Contains(t, "\n"+m.run(t, m.checkout, command+" -vet=off -list "+pattern), "\n"+kind)
}

func (m *machine) serve(t *testing.T, command string) {
	ctx, stop := context.WithCancel(t.Context())
	server := m.command(ctx, m.checkout, command)
	output := bufio.NewReader(Must(server.StdoutPipe()))
	OK(t, server.Start())
	defer func() { stop(); _ = server.Wait() }() // it was killed
	url := regexp.MustCompile(`http://127\.0\.0\.1:\d+`).FindString(Must(output.ReadString('\n')))
	response, err := http.Post(url+"/forward", "application/json", strings.NewReader(`{"tokens": [1, 2, 3]}`))
	OK(t, err)
	OK(t, response.Body.Close())
	if response.StatusCode != http.StatusOK {
		t.Errorf("the server answered %s", response.Status)
	}
}
