package launch

import (
	"cmp"
	"fmt"
	"io"
	"net/netip"
	"os"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/accel/accel/internal/dist/rankenv"
)

const maxHostfile = 16 << 20

// node is a machine, with the slots that the job takes on it.
type node struct {
	Host, User string
	Slots      []int
}

func firstSlots(count int) (slots []int) {
	for slot := range count {
		slots = append(slots, slot)
	}
	return slots
}

var (
	// A name cannot begin with a dash, so no launcher or ssh takes it for an option.
	// An address may have any text for its zone, so that is held to the same letters.
	hostPattern = regexp.MustCompile(`^(?:(\w[\w.-]*)@)?(\w[\w.-]*|\[[\w.:%-]+\]|[[:xdigit:]:]*::[[:xdigit:]:]*|(?:[[:xdigit:]]+:){7}[[:xdigit:]]+)(?::(\d+))?$`)
	equals      = regexp.MustCompile(` ?= ?`)
	plainLines  = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\ufeff", "")
)

// readHostfile returns the hosts in order, and tells of any that it has had to give a number of slots.
func readHostfile(name string, notify func(string)) (nodes []node, err error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, fmt.Errorf("the hostfile: %w", err)
	}
	defer file.Close() //nolint:errcheck // it was only read
	limited := &io.LimitedReader{R: file, N: maxHostfile + 1}
	text, err := io.ReadAll(transform.NewReader(limited, unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return nil, fmt.Errorf("the hostfile: %w", err)
	} else if limited.N == 0 {
		return nil, fmt.Errorf("%s is over %d MiB, which is too long for a hostfile", name, maxHostfile>>20)
	}

	hosts, number := hostList{index: map[string]int{}}, 0
	for line := range strings.Lines(plainLines.Replace(string(text))) {
		number++
		if err := hosts.add(line, number); err != nil {
			return nil, fmt.Errorf("%s:%d: %w: %.200q", name, number, err, strings.TrimSpace(line))
		}
	}
	if len(hosts.entries) == 0 {
		return nil, fmt.Errorf("%s names no host", name)
	}
	for _, e := range hosts.entries {
		if e.bare && len(e.Slots) == 1 {
			notify(fmt.Sprintf("%s:%d: %s gives no slots, and so has one", name, e.line, e.Host))
		}
		nodes = append(nodes, e.node)
	}
	return nodes, nil
}

// hostList is the hosts of a file, in the order of their first lines.
type hostList struct {
	entries []hostEntry
	index   map[string]int // by name, in lower case
	slots   int
}

type hostEntry struct {
	node
	line int
	bare bool // its lines give no count, so each is one slot
}

func (l *hostList) add(line string, number int) error {
	n, bare, err := parseEntry(line)
	if err != nil || n.Host == "" {
		return err
	}
	l.slots += len(n.Slots)
	if l.slots > rankenv.MaxRanks {
		return fmt.Errorf("a job can have at most %d slots", rankenv.MaxRanks)
	}
	key := strings.ToLower(n.Host)
	at, seen := l.index[key]
	if !seen {
		l.index[key] = len(l.entries)
		l.entries = append(l.entries, hostEntry{n, number, bare})
		return nil
	}
	first := &l.entries[at]
	switch {
	case !bare || !first.bare:
		return fmt.Errorf("the host is already on line %d, and only one with no count of slots may repeat", first.line)
	case n.User != first.User:
		return fmt.Errorf("the host is already on line %d, with another user", first.line)
	}
	first.Slots = append(first.Slots, len(first.Slots))
	return nil
}

// parseEntry returns no host for a line that has none.
func parseEntry(line string) (n node, bare bool, err error) {
	if i := strings.IndexAny(line, "#＃"); i >= 0 {
		line = line[:i]
	}
	if strings.TrimSpace(line) == "" {
		return node{}, false, nil
	}
	fields := strings.Fields(equals.ReplaceAllString(strings.Join(strings.Fields(line), " "), "="))
	match := hostPattern.FindStringSubmatch(fields[0])
	if match == nil {
		return node{}, false, fmt.Errorf("%.80q is not a host; write host slots=N", fields[0])
	}
	n.User, n.Host = match[1], strings.Trim(match[2], "[]")
	if _, err := netip.ParseAddr(n.Host); err != nil && strings.ContainsAny(match[2], "[:") {
		return node{}, false, fmt.Errorf("%.80q is not an address", n.Host)
	}
	slots, maxSlots := match[3], ""
	for _, field := range fields[1:] {
		switch key, value, _ := strings.Cut(field, "="); strings.ToLower(key) {
		case "max_slots", "max-slots": // Open MPI's
			maxSlots = value
		case "slots":
			if slots == "" && value != "" {
				slots = value
				continue
			}
			fallthrough
		default:
			return node{}, false, fmt.Errorf("%.80q is not understood; write host slots=N", field)
		}
	}
	slots = cmp.Or(slots, maxSlots)
	if slots == "" {
		n.Slots = firstSlots(1)
		return n, true, nil
	}
	count, err := strconv.Atoi(slots)
	if err != nil || count < 1 || count > rankenv.MaxRanks {
		return node{}, false, fmt.Errorf("the slots must be a number from 1 to %d", rankenv.MaxRanks)
	}
	n.Slots = firstSlots(count)
	return n, false, nil
}
