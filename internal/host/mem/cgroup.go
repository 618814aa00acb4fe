package mem

import (
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
)

// cgroup is a Linux control group that limits the memory of this process, with others.
type cgroup struct {
	files fs.FS // the root of the file system
	dir   string
	isV1  bool
}

// findCgroups returns the process's own memory group and those above it, as far as they are
// mounted. Without any, as on other systems, it returns nil.
func findCgroups(files fs.FS) (groups []cgroup) {
	for line := range strings.Lines(readText(files, "proc/self/cgroup")) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) < 3 {
			continue
		}
		isV1 := slices.Contains(strings.Split(fields[1], ","), "memory")
		if !isV1 && fields[1] != "" {
			continue
		}
		mount, inner := findMount(files, fields[2], isV1)
		for ; mount != ""; inner = path.Dir(inner) {
			groups = append(groups, cgroup{files, path.Join(mount, inner)[1:], isV1})
			if inner == "/" {
				break
			}
		}
	}
	return groups
}

// findMount returns where a hierarchy is mounted and the group's path within that. In a
// container the mount is often of the group itself.
func findMount(files fs.FS, group string, isV1 bool) (mount, inner string) {
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`).Replace
	for line := range strings.Lines(readText(files, "proc/self/mountinfo")) {
		before, after, _ := strings.Cut(line, " - ")
		place := strings.Fields(before)
		system := strings.Fields(after)
		if len(place) < 5 || len(system) < 3 {
			continue
		}
		if isV1 && system[0] == "cgroup" && slices.Contains(strings.Split(system[2], ","), "memory") || !isV1 && system[0] == "cgroup2" {
			root := strings.TrimSuffix(unescape(place[3]), "/")
			if rest, ok := strings.CutPrefix(group+"/", root+"/"); ok {
				return unescape(place[4]), path.Clean("/" + rest)
			}
			mount, inner = unescape(place[4]), "/"
		}
	}
	return mount, inner
}

// limit returns the bytes above which the kernel kills, if there is such a number.
func (g cgroup) limit() (int, bool) {
	if !g.isV1 {
		return number(g.read("memory.max"))
	}
	// This also has the limits of groups above, which a container cannot see.
	if limit, ok := number(valueOf(g.read("memory.stat"), "hierarchical_memory_limit")); ok {
		return limit, true
	}
	return number(g.read("memory.limit_in_bytes"))
}

// used returns the group's bytes that the kernel cannot take back: all but cached files.
func (g cgroup) used() int {
	name, prefix := "memory.current", ""
	if g.isV1 {
		name, prefix = "memory.usage_in_bytes", "total_"
	}
	stat := g.read("memory.stat")
	used, _ := number(g.read(name))
	active, _ := number(valueOf(stat, prefix+"active_file"))
	inactive, _ := number(valueOf(stat, prefix+"inactive_file"))
	return max(max(used-active, 0)-inactive, 0)
}

func (g cgroup) read(name string) string { return readText(g.files, path.Join(g.dir, name)) }

// readText returns "" for a file that cannot be read, which is taken to set no limit.
func readText(files fs.FS, name string) string {
	text, _ := fs.ReadFile(files, name)
	return string(text)
}

// valueOf returns the second word of the line that begins with key.
func valueOf(text, key string) string {
	for line := range strings.Lines(text) {
		if words := strings.Fields(line); len(words) > 1 && words[0] == key {
			return words[1]
		}
	}
	return ""
}

// number takes no negative one, so a limit of -1 is none.
func number(text string) (int, bool) {
	n, err := strconv.Atoi(strings.TrimSpace(text))
	return max(n, 0), err == nil && n >= 0
}
