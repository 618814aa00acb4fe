package mem

import (
	"io/fs"
	"path"
	"testing"
	"testing/fstest"
)

// everyGroup has the same files in each folder.
type everyGroup fstest.MapFS

func (g everyGroup) Open(name string) (fs.File, error) { return fstest.MapFS(g).Open(path.Base(name)) }

func FuzzCgroups(f *testing.F) {
	f.Add("0::/a/b\n", "1 2 0:3 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw\n", "4096\n", "active_file 5\ninactive_file 7\n")
	f.Add("4:cpu,memory:/pod/x\n", `1 2 0:3 /pod /my\040groups rw - cgroup cgroup rw,memory`, "max", "hierarchical_memory_limit 9223372036854771712\ntotal_active_file 1")
	f.Add("0::/\n", "1 2 0:3 / /g rw - cgroup2 cgroup2 rw\n", "-1", "")
	f.Fuzz(func(t *testing.T, groups, mounts, figure, stat string) {
		files := everyGroup{"cgroup": {Data: []byte(groups)}, "mountinfo": {Data: []byte(mounts)}, "memory.stat": {Data: []byte(stat)}}
		for _, name := range []string{"memory.max", "memory.current", "memory.limit_in_bytes", "memory.usage_in_bytes"} {
			files[name] = &fstest.MapFile{Data: []byte(figure)}
		}
		for _, g := range findCgroups(files) {
			usage, _ := number(figure)
			if limit, isSet := g.limit(); isSet && limit < 0 || g.used() < 0 || g.used() > max(usage, 0) {
				t.Fatalf("the group in %q has used %d of %d", g.dir, g.used(), limit)
			}
		}
	})
}
