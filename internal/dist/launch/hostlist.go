package launch

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/accel/accel/internal/dist/rankenv"
)

// maxHostName is the most that DNS allows.
const maxHostName = 253

var (
	hostlistItem = regexp.MustCompile(`^((?:[\w.-]+|\[[\d,-]+\])+)(?:,|$)`)
	hostlistPart = regexp.MustCompile(`[\w.-]+|\[[\d,-]+\]`)
	repeated     = regexp.MustCompile(`^(\d+)(?:\(x(\d+)\))?$`)

	errTooManyHosts = fmt.Errorf("a job can have at most %d hosts", rankenv.MaxRanks)
)

// expandHostlist returns the names in one of Slurm's lists, such as "gpu[01-03,7].example,rack[1-2]n[1-2]".
func expandHostlist(list string) (hosts []string, err error) {
	for rest := list; rest != ""; {
		match := hostlistItem.FindStringSubmatch(rest)
		if match == nil || rest[0] == '-' || rest[0] == '.' {
			return nil, fmt.Errorf("%.80q is not a list of hosts", rest)
		}
		names, err := expandHost(match[1], rankenv.MaxRanks-len(hosts))
		if err != nil {
			return nil, err
		}
		hosts = append(hosts, names...)
		rest = rest[len(match[0]):]
	}
	if len(hosts) == 0 {
		return nil, errors.New("it names no host")
	}
	return hosts, nil
}

// expandHost returns up to limit names. The last bracket varies fastest.
func expandHost(item string, limit int) (names []string, err error) {
	names = []string{""}
	for _, part := range hostlistPart.FindAllString(item, -1) {
		endings := []string{part}
		if part[0] == '[' {
			if endings, err = expandRanges(strings.Trim(part, "[]")); err != nil {
				return nil, err
			}
		}
		if len(names)*len(endings) > limit {
			return nil, errTooManyHosts
		}
		var longer []string
		for _, name := range names {
			for _, ending := range endings {
				if len(name)+len(ending) > maxHostName {
					return nil, fmt.Errorf("%.80q has a name of over %d letters", item, maxHostName)
				}
				longer = append(longer, name+ending)
			}
		}
		names = longer
	}
	return names, nil
}

// expandRanges takes text such as "08-10,3". A range's first number sets the width of them all.
func expandRanges(ranges string) (numbers []string, err error) {
	for text := range strings.SplitSeq(ranges, ",") {
		from, to, isRange := strings.Cut(text, "-")
		if !isRange {
			to = from
		}
		first, badFirst := strconv.ParseUint(from, 10, 63)
		last, badLast := strconv.ParseUint(to, 10, 63)
		if badFirst != nil || badLast != nil || last < first || len(from) > maxHostName {
			return nil, fmt.Errorf("%.80q is not a range of numbers", text)
		}
		if last-first >= uint64(rankenv.MaxRanks-len(numbers)) {
			return nil, errTooManyHosts
		}
		for number := first; number <= last; number++ {
			numbers = append(numbers, fmt.Sprintf("%0*d", len(from), number))
		}
	}
	return numbers, nil
}

// expandCounts takes text such as "4(x2),1", which must give a count for each of so many hosts.
func expandCounts(text string, hosts int) (counts []int, err error) {
	malformed := fmt.Errorf("it must give a count for each of %d hosts", hosts)
	for item := range strings.SplitSeq(text, ",") {
		match := repeated.FindStringSubmatch(item)
		if match == nil {
			return nil, malformed
		}
		if match[2] == "" {
			match[2] = "1"
		}
		count, badCount := strconv.Atoi(match[1])
		times, badTimes := strconv.Atoi(match[2])
		if badCount != nil || badTimes != nil || times > hosts-len(counts) {
			return nil, malformed
		}
		counts = append(counts, slices.Repeat([]int{count}, times)...)
	}
	if len(counts) != hosts {
		return nil, malformed
	}
	return counts, nil
}
