package visible

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// grammar is how one driver reads a mask.
type grammar struct {
	parse        func(value string) (entries []string)
	none         string // a value that hides every device
	emptyIsUnset bool
	allowsGaps   bool // an entry that names no device is passed over, where others end the list there
	tiles        bool // whether an entry can name a tile depends on hierarchyVariable
}

// hierarchyVariable says whether Intel's devices are cards, with COMPOSITE, or their tiles. Without it the card decides.
const hierarchyVariable = "ZE_FLAT_DEVICE_HIERARCHY"

var (
	nvidia    = grammar{parse: parseNVIDIA}
	cambricon = grammar{parse: parseCambricon}
	plain     = grammar{parse: func(value string) []string { return list(value, digits, hideAll) }}
	rocr      = grammar{parse: func(value string) []string { return list(value, orUUID(digits), stop) }}
	hip       = grammar{parse: func(value string) []string { return list(value, orUUID(canonical), skip) }, none: "-1"}
	intel     = grammar{parse: parseIntel, none: "65535", emptyIsUnset: true, allowsGaps: true, tiles: true}
	intelFlat = grammar{parse: parseIntelFlat, none: "65535", emptyIsUnset: true, allowsGaps: true, tiles: true}
)

// repetition is what a driver does on meeting an entry again.
type repetition int

const (
	hideAll repetition = iota
	stop
	skip
)

// list reads fields until entry returns "" for one.
func list(value string, entry func(field string) string, onRepeat repetition) (entries []string) {
	for field := range strings.SplitSeq(value, ",") {
		switch e := entry(field); {
		case e == "":
			return entries
		case !slices.Contains(entries, e):
			entries = append(entries, e)
		case onRepeat == hideAll:
			return nil
		case onRepeat == stop:
			return entries
		}
	}
	return entries
}

func digits(field string) string {
	index, err := strconv.ParseUint(strings.TrimSpace(field), 10, 31)
	if err != nil {
		return ""
	}
	return strconv.FormatUint(index, 10)
}

// canonical takes a number only as C would print it.
func canonical(field string) string { return when(digits(field) == field, field) }

func orUUID(number func(string) string) func(string) string {
	return func(field string) string {
		if name := strings.TrimSpace(field); strings.HasPrefix(strings.ToUpper(name), "GPU-") {
			return name
		}
		return number(field)
	}
}

func when(valid bool, entry string) string {
	if !valid {
		return ""
	}
	return entry
}

var leadingNumber = regexp.MustCompile(`^\s*([+-]?\d+)`)

// parseNVIDIA takes names or numbers, as the first entry has it. It ignores what follows a number.
func parseNVIDIA(value string) []string {
	for _, prefix := range []string{"GPU-", "MIG-"} {
		if strings.HasPrefix(value, prefix) {
			return list(value, func(field string) string { return when(strings.HasPrefix(field, prefix), field) }, hideAll)
		}
	}
	return list(value, func(field string) string {
		index, err := strconv.Atoi(strings.TrimSpace(leadingNumber.FindString(field)))
		return when(err == nil && index >= 0, strconv.Itoa(index))
	}, hideAll)
}

func parseCambricon(value string) []string {
	const uuidLength = 36
	if strings.Contains(value, "-") && len(value) >= uuidLength {
		return list(value, func(field string) string { return when(strings.Contains(field, "-"), field) }, hideAll)
	}
	return list(value, digits, hideAll)
}

// parseIntel gives an entry for each card, in the machine's order: the card itself, or its chosen tiles.
func parseIntel(value string) (entries []string) {
	tiles := map[int][]string{}
	for field := range strings.SplitSeq(value, ",") {
		card, tile, isTile := strings.Cut(field, ".")
		index, err := strconv.Atoi(digits(card))
		if entry := digits(card) + when(isTile, "."+digits(tile)); err == nil && !strings.HasSuffix(entry, ".") {
			tiles[index] = append(tiles[index], entry)
		}
	}
	for _, index := range slices.Sorted(maps.Keys(tiles)) {
		chosen := slices.Compact(slices.Sorted(slices.Values(tiles[index])))
		if !strings.Contains(chosen[0], ".") {
			chosen = chosen[:1]
		}
		entries = append(entries, strings.Join(chosen, ","))
	}
	return entries
}

// parseIntelFlat is for a driver whose devices are tiles. It passes over an entry that names a tile of one.
func parseIntelFlat(value string) []string {
	return slices.DeleteFunc(parseIntel(value), func(entry string) bool { return strings.Contains(entry, ".") })
}
