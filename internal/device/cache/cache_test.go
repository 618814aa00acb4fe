//go:build unix

package cache

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/accel/accel/internal/testing/testenv"
)

var example = Build{Kernel: "Add[f32]", Target: "card 1", Source: "source", Flags: []string{"-a", "-b"}}

func output(b Build) []byte { return bytes.Repeat(fmt.Appendln(nil, b), 100) }

// get returns whether it had to compile, and panics if it is given another's binary.
func get(b Build, compiling func()) (compiled bool) {
	Must(0, b.Obtain(func(binary []byte) error {
		if !bytes.Equal(binary, output(b)) {
			panic("a wrong binary was loaded")
		}
		return nil
	}, func() ([]byte, error) {
		compiled = true
		if compiling != nil {
			compiling()
		}
		return output(b), nil
	}))
	return compiled
}

// As a child, the test binary builds the example. It says when it is compiling, and goes on when stdin ends.
func TestMain(m *testing.M) {
	switch os.Getenv("BUILDER") {
	case "":
		os.Exit(m.Run())
	case "full disk":
		signal.Ignore(syscall.SIGXFSZ)
		Must(0, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 500, Max: 500}))
	}
	get(example, func() {
		fmt.Println("compiling")
		Must(io.ReadAll(os.Stdin))
	})
	os.Exit(0)
}

func builder(t *testing.T, kind string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0])
	cmd.Env = append(os.Environ(), "BUILDER="+kind, "ACCEL_CACHE_LOG=1")
	return cmd
}

// busyBuilder returns a process that is compiling, and will be until its input is closed.
func busyBuilder(t *testing.T) (*exec.Cmd, io.Closer) {
	cmd := builder(t, "plain")
	input, said := Must(cmd.StdinPipe()), Must(cmd.StdoutPipe())
	OK(t, cmd.Start())
	Must(bufio.NewReader(said).ReadString('\n'))
	return cmd, input
}

func fresh(t *testing.T) *Cache {
	t.Setenv("ACCEL_CACHE_DIR", t.TempDir())
	return Must(Open())
}

func TestEveryInputIsInTheKey(t *testing.T) {
	fresh(t)
	variants := []Build{example, example, example, example, example}
	variants[1].Target, variants[2].Source = "card 2", "source "
	variants[3].Flags, variants[4].Flags = []string{"-a-b"}, nil
	for round := range 2 {
		for i, b := range variants {
			if b.IsCached() != (round == 1) || get(b, nil) != (round == 0) {
				t.Errorf("variant %d is wrong in round %d", i, round)
			}
		}
	}
}

func TestIncludedFilesAreInTheKey(t *testing.T) {
	fresh(t)
	t.Chdir(t.TempDir())
	OK(t, errors.Join(os.Mkdir("inc", 0o700), os.Symlink("inc", "my headers"), os.WriteFile("inc/outer.h", []byte(`#include "inner.h"`), 0o600)))
	const byName = "#include <stdint.h>\n#include <outer.h>"
	for _, b := range []Build{
		{Source: byName, Flags: []string{"-Imy headers"}},
		{Source: byName, Flags: []string{"-I", "my headers"}},
		{Source: byName, Flags: []string{"-DX -I inc"}},
		{Source: byName, Flags: []string{"--include-path=inc"}},
		{Source: "\ufeff # include\t\"inc/outer.h\"\r\n"},
		{Source: `#include "` + Must(filepath.Abs("inc/outer.h")) + `"`},
		{Flags: []string{"-include", "inc/outer.h"}},
	} {
		for version := range 2 {
			OK(t, os.WriteFile("inc/inner.h", fmt.Appendln(nil, "#include \"outer.h\"\n//", version), 0o600))
			if !get(b, nil) || get(b, nil) {
				t.Errorf("%q was not compiled once for version %d of its header", b, version)
			}
		}
	}
}

func TestProcessesBuildOnce(t *testing.T) {
	fresh(t)
	first, input := busyBuilder(t)
	logs := make([]strings.Builder, 4)
	var others []*exec.Cmd
	for i := range logs {
		others = append(others, builder(t, "plain"))
		others[i].Stderr = &logs[i]
		OK(t, others[i].Start())
	}
	time.Sleep(100 * time.Millisecond) // for them to reach the lock, though the test holds if they do not
	OK(t, errors.Join(input.Close(), first.Wait()))
	for i, other := range others {
		OK(t, other.Wait())
		if logs[i].String() != "accel: cache hit: Add[f32]\n" {
			t.Errorf("another process says %q", &logs[i])
		}
	}
}

func TestAKilledBuilderHoldsNobodyUp(t *testing.T) {
	c := fresh(t)
	cmd, _ := busyBuilder(t)
	OK(t, cmd.Process.Kill())
	Fails(t, cmd.Wait(), nil, "killed")
	c.patience = time.Hour
	OK(t, c.obtain(&example, func([]byte) error { panic("there is nothing to load") }, func() ([]byte, error) { return output(example), nil }))
	if get(example, nil) {
		t.Error("the second build was not kept")
	}
}

func TestAStuckBuilderIsPassed(t *testing.T) {
	c := fresh(t)
	cmd, input := busyBuilder(t)
	c.patience = time.Millisecond
	OK(t, c.obtain(&example, nil, func() ([]byte, error) { return output(example), nil }))
	OK(t, errors.Join(input.Close(), cmd.Wait()))
	if get(example, nil) {
		t.Error("two builds at once left no entry")
	}
}

func TestADamagedEntryIsBuiltAgain(t *testing.T) {
	c, other := fresh(t), Build{Source: "other"}
	get(example, nil)
	get(other, nil)
	path := c.path(example.key())
	sound := Must(os.ReadFile(path))
	flipped := bytes.Clone(sound)
	flipped[len(flipped)/2] ^= 1
	for i, damaged := range [][]byte{
		nil, sound[:20], sound[:len(sound)-1], flipped, append(sound, 0), Must(os.ReadFile(c.path(other.key()))),
		bytes.Replace(sound, []byte("build 1"), []byte("build 2"), 1),
	} {
		OK(t, os.WriteFile(path, damaged, 0o600))
		if !get(example, nil) || get(example, nil) {
			t.Errorf("damage %d was not mended by one build", i)
		}
	}
}

func TestFailuresAreNotKept(t *testing.T) {
	fresh(t)
	refusal := errors.New("refused")
	refuse := func() ([]byte, error) { return output(example), refusal }
	Fails(t, example.Obtain(nil, refuse), refusal)
	if !get(example, nil) {
		t.Error("a failed build was kept")
	}
	Fails(t, example.Obtain(func([]byte) error { return errors.New("an old binary") }, refuse), refusal)
}

func TestAFullDiskLeavesNothingBehind(t *testing.T) {
	c := fresh(t)
	if said := Must(builder(t, "full disk").CombinedOutput()); !bytes.Contains(said, []byte("not kept")) {
		t.Errorf("it says %q", said)
	}
	if left := Must(os.ReadDir(c.Dir)); len(left) != 1 || !get(example, nil) {
		t.Errorf("it left %v, where only its lock belongs", left)
	}
}

func TestAnUnusableFolderIsPassedOver(t *testing.T) {
	c := fresh(t)
	get(example, nil)
	if mode := Must(os.Stat(c.Dir)).Mode().Perm(); mode != 0o700 {
		t.Errorf("the folder has the mode %v", mode)
	}
	OK(t, os.Chmod(c.Dir, 0o777))
	Fails(t, Must(Open()).Unusable, nil, "other users")
	if !get(example, nil) {
		t.Error("it loaded from a folder that anyone can write to")
	}

	t.Setenv("ACCEL_CACHE_DIR", "")
	t.Setenv("XDG_CACHE_HOME", "")
	for _, home := range []string{"", c.path(example.key())} { // none, and one that even root cannot write in
		t.Setenv("HOME", home)
		if Must(Open()).Unusable == nil || !get(example, nil) {
			t.Errorf("the home %q was used", home)
		}
	}
}

func TestTheOldestMakeWay(t *testing.T) {
	c := fresh(t)
	builds := []Build{{Source: "a"}, {Source: "b"}, {Source: "c"}}
	stale, foreign := filepath.Join(c.Dir, "1"+partialSuffix), filepath.Join(c.Dir, "mine.bin")
	OK(t, errors.Join(os.WriteFile(stale, nil, 0o600), os.WriteFile(foreign, nil, 0o600), os.Chtimes(stale, time.Time{}, time.Unix(1, 0))))
	for i, b := range builds[:2] {
		get(b, nil)
		OK(t, os.Chtimes(c.path(b.key()), time.Time{}, time.Unix(int64(i+1), 0)))
	}
	t.Setenv("ACCEL_CACHE_SIZE", fmt.Sprint(2*Must(c.Entries())[0].Bytes))
	get(builds[0], nil)
	get(builds[2], nil)
	if !builds[0].IsCached() || builds[1].IsCached() || len(Must(c.Clear())) != 2 || builds[2].IsCached() {
		t.Errorf("the cache has %v", Must(c.Entries()))
	}
	Fails(t, ErrorOf(os.Stat(stale)), os.ErrNotExist)
	OK(t, ErrorOf(os.Stat(foreign)))

	t.Setenv("ACCEL_CACHE_SIZE", "lots")
	Fails(t, example.Obtain(nil, nil), nil, "ACCEL_CACHE_SIZE=lots")
}
