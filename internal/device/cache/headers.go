package cache

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var includeLine = regexp.MustCompile(`(?m)^\W*#[ \t]*include[ \t]*["<]([^">\n]+)[">]`)

// headers returns the contents of the files that the source may include, directly or not, from the folders that the
// flags name or the working one. It errs towards too many: it ignores conditions, and takes every file that a name
// could mean. It sees neither a name that a macro gives nor the compiler's own headers.
func (b *Build) headers() (contents []string) {
	folders := append(b.valuesOf("-I", "-iquote", "-isystem", "--include-path"), ".")
	seen := map[string]bool{}
	var follow func(names []string, from string)
	follow = func(names []string, from string) {
		for _, name := range names {
			for _, path := range candidates(name, append([]string{from}, folders...)) {
				if info, err := os.Stat(path); seen[path] || err != nil || !info.Mode().IsRegular() {
					continue
				}
				text, _ := os.ReadFile(path) // the compiler says so if it cannot be read
				seen[path] = true
				contents = append(contents, string(text))
				follow(includedBy(string(text)), filepath.Dir(path))
			}
		}
	}
	follow(append(includedBy(b.Source), b.valuesOf("-include", "--pre-include")...), ".")
	return contents
}

func includedBy(text string) (names []string) {
	if !strings.Contains(text, "include") { // as in most generated source
		return nil
	}
	for _, match := range includeLine.FindAllStringSubmatch(text, -1) {
		names = append(names, match[1])
	}
	return names
}

func candidates(name string, folders []string) (paths []string) {
	if filepath.IsAbs(name) {
		return []string{name}
	}
	for _, folder := range folders {
		paths = append(paths, filepath.Join(folder, name))
	}
	return paths
}

// valuesOf returns what the flags give to some options, as in -Ia, -I a or --include-path=a. It reads the flags both
// whole and split at spaces, as OpenCL takes them.
func (b *Build) valuesOf(options ...string) (values []string) {
	words := slices.Concat(b.Flags, strings.Fields(strings.Join(b.Flags, " ")))
	for i, word := range words {
		for _, option := range options {
			switch value, found := strings.CutPrefix(word, option); {
			case found && value != "":
				values = append(values, strings.Trim(value, `= "`))
			case found && i+1 < len(words):
				values = append(values, strings.Trim(words[i+1], `"`))
			}
		}
	}
	return values
}
