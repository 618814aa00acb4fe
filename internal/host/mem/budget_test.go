package mem

import (
	"fmt"
	"maps"
	"testing"
	"testing/fstest"

	. "github.com/accel/accel/internal/testing/testenv"
)

const (
	mib     = 1 << 20
	machine = 64 << 30

	v2Mount = "30 23 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"
	v1Mount = "35 30 0:31 / /sys/fs/cgroup/cpu rw - cgroup cgroup rw,cpu\n" +
		"36 30 0:32 /docker/abc /sys/fs/cgroup/memory ro,nosuid master:9 - cgroup cgroup rw,memory\n"
)

type files map[string]string

func (f files) system() fstest.MapFS {
	system := fstest.MapFS{}
	for name, text := range f {
		system[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return system
}

func noHeap() (now, growth int) { return 0, 0 }

func TestTotalIsTheTightestLimit(t *testing.T) {
	const limit, total = "2147483648\n", (2048 - 128) * mib
	for name, c := range map[string]struct {
		files files
		want  int
	}{
		"no groups": {files{}, machine},
		"v2, its own namespace": {files{
			"proc/self/cgroup": "0::/\n", "proc/self/mountinfo": v2Mount, "sys/fs/cgroup/memory.max": limit,
		}, total},
		"v2, no limit": {files{
			"proc/self/cgroup": "0::/\n", "proc/self/mountinfo": v2Mount, "sys/fs/cgroup/memory.max": "max\n",
		}, machine},
		"v2, a limit on the pod": {files{
			"proc/self/cgroup": "0::/pods/one/app\n", "proc/self/mountinfo": v2Mount,
			"sys/fs/cgroup/pods/one/app/memory.max": "8589934592\n", "sys/fs/cgroup/pods/one/memory.max": limit,
			"sys/fs/cgroup/pods/two/memory.max": "1048576\n",
		}, total},
		"v2, mounted at a path with a space": {files{
			"proc/self/cgroup": "0::/job\n", "proc/self/mountinfo": `1 0 0:1 / /my\040groups rw - cgroup2 none rw` + "\n",
			"my groups/job/memory.max": limit,
		}, total},
		"v1, mounted at the group": {files{
			"proc/self/cgroup": "5:cpu:/\n4:memory:/docker/abc\n", "proc/self/mountinfo": v1Mount,
			"sys/fs/cgroup/memory/memory.limit_in_bytes": limit,
		}, total},
		"v1, a limit above the mount": {files{
			"proc/self/cgroup": "4:memory:/docker/abc\n0::/\n", "proc/self/mountinfo": v1Mount + v2Mount,
			"sys/fs/cgroup/memory/memory.limit_in_bytes": "9223372036854771712\n",
			"sys/fs/cgroup/memory/memory.stat":           "cache 0\nhierarchical_memory_limit " + limit,
		}, total},
		"v1, no limit": {files{
			"proc/self/cgroup": "4:memory:/docker/abc\n", "proc/self/mountinfo": v1Mount,
			"sys/fs/cgroup/memory/memory.limit_in_bytes": "9223372036854771712\n",
		}, machine},
		"a small limit keeps three quarters": {files{
			"proc/self/cgroup": "0::/\n", "proc/self/mountinfo": v2Mount, "sys/fs/cgroup/memory.max": "134217728\n",
		}, 96 * mib},
	} {
		if got := newBudget(machine, c.files.system(), noHeap).Total(); got != c.want {
			t.Errorf("%s: the total is %d, want %d", name, got, c.want)
		}
	}
}

// Of 1024 MiB, 64 are the margin, 100 another process's, and 50 Go's heap, which may grow by 30.
func TestRoomIsLeftForOthersAndForGo(t *testing.T) {
	const room = (1024 - 64 - 100 - 50 - 30) * mib
	for version, describe := range map[string]func(used, cached int) files{
		"v1": func(used, cached int) files {
			return files{
				"proc/self/cgroup": "4:memory:/docker/abc\n", "proc/self/mountinfo": v1Mount,
				"sys/fs/cgroup/memory/memory.limit_in_bytes": fmt.Sprintln(1024 * mib),
				"sys/fs/cgroup/memory/memory.usage_in_bytes": fmt.Sprintln(used + cached),
				"sys/fs/cgroup/memory/memory.stat":           fmt.Sprintf("inactive_file 0\ntotal_inactive_file %d\n", cached),
			}
		},
		"v2": func(used, cached int) files {
			return files{
				"proc/self/cgroup": "0::/\n", "proc/self/mountinfo": v2Mount,
				"sys/fs/cgroup/memory.max":     fmt.Sprintln(1024 * mib),
				"sys/fs/cgroup/memory.current": fmt.Sprintln(used + cached),
				"sys/fs/cgroup/memory.stat":    fmt.Sprintf("active_file %d\ninactive_file %[1]d\n", cached/2),
			}
		},
	} {
		state := func(touched int) fstest.MapFS {
			f := describe(150*mib+touched, 600*mib)
			f["proc/self/status"] = fmt.Sprintf("RssAnon:\t%d kB\n", (50*mib+touched)>>10)
			return f.system()
		}
		system := state(0)
		b := newBudget(machine, system, func() (now, growth int) { return 50 * mib, 30 * mib })
		if b.Take(room+1) || !b.Take(500*mib) {
			t.Fatalf("%s: there is not room for just %d bytes", version, room)
		}
		// What is held counts once, whether or not it has been touched.
		for _, touched := range []int{0, 200 * mib, 500 * mib} {
			maps.Copy(system, state(touched))
			if left := b.ceiling(b.Held()) - b.Held(); left != room-500*mib {
				t.Errorf("%s: with %d bytes touched %d are left", version, touched, left)
			}
		}
		if free := Must(b.Free()); free > room-500*mib {
			t.Errorf("%s: %d bytes are free", version, free)
		}
	}
}
