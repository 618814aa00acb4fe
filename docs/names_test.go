package docs

import (
	"fmt"
	"path"
	"regexp"
	"strings"
	"testing"
)

// receivers gives the type of each variable that the manual uses by convention.
var receivers = map[string]string{"a": "Accelerator", "dev": "Device", "s": "Stream", "e": "Event", "t": "Scope", "x": "Tensor"}

// apiMembers returns the exported names of each package, and the methods and fields of each type, as "accel.Device" and
// "Device.Leaks". Its second result has the packages and the types.
func apiMembers() (members, owners map[string]bool) {
	var (
		section     = regexp.MustCompile(`^-- (\S+) --`)
		declaration = regexp.MustCompile(`^(?:func|type|const|var) (\w+)`)
		method      = regexp.MustCompile(`^func \(\*?(\w+)\) (\w+)`)
		field       = regexp.MustCompile(`^\t(\w+)`)
	)
	members, owners = map[string]bool{}, map[string]bool{}
	add := func(owner, name string) { members[owner+"."+name], owners[owner] = true, true }
	var pkg, declared string
	for line := range strings.Lines(read("../api/packages.txt")) {
		if match := section.FindStringSubmatch(line); match != nil {
			pkg = path.Base(match[1])
		} else if match := declaration.FindStringSubmatch(line); match != nil {
			declared = match[1]
			add(pkg, declared)
		} else if match := method.FindStringSubmatch(line); match != nil {
			add(match[1], match[2])
			add(strings.Replace(match[1], "Ops", "Scope", 1), match[2]) // which embeds it
		} else if match := field.FindStringSubmatch(line); match != nil {
			add(declared, match[1])
		}
	}
	return members, owners
}

// The snippets are compiled, but the names in the text are not.
func TestTheTextNamesOnlyWhatExists(t *testing.T) {
	members, owners := apiMembers()
	selector := regexp.MustCompile(`(?:^|[ (*])(\w+)\.([A-Z]\w*)`)
	checked := 0
	for _, code := range spans() {
		for _, match := range selector.FindAllStringSubmatch(code, -1) {
			owner, name := match[1], match[2]
			if receiver, ok := receivers[owner]; ok {
				owner = receiver
			}
			if !owners[owner] || strings.HasPrefix(name, "Test") {
				continue
			}
			checked++
			if member := fmt.Sprint(owner, ".", name); !members[member] {
				t.Errorf("the manual has `%s`, but there is no %s", code, member)
			}
		}
	}
	if checked < 100 {
		t.Errorf("only %d names were found", checked)
	}
}
