package alloc

import (
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"strings"
)

// option is a key of PyTorch's configuration string.
type option struct {
	key, form, example string
	pytorchOnly        bool

	parse  func(s *Settings, value string) bool
	format func(s *Settings) string // nil for a key that is accepted and means nothing here
}

func (o *option) refuse(item string) error {
	return fmt.Errorf("in %q the value must be %s, as in %s:%s", item, o.form, o.key, o.example)
}

const atLeastLarge = "a whole number of MiB, at least the large segment size (20 by default)"

var options = []option{
	word("policy", func(s *Settings) *Policy { return &s.Policy }, Paged, PyTorch),
	{
		key: "per_process_memory_fraction", form: "a number from 0 to 1", example: "0.8",
		parse: func(s *Settings, value string) bool {
			f, err := strconv.ParseFloat(value, 64)
			s.MemoryFraction = &f
			return err == nil
		},
		format: func(s *Settings) string {
			if s.MemoryFraction == nil {
				return "1"
			}
			return fmt.Sprint(*s.MemoryFraction)
		},
	},
	flag("throw_on_cudamalloc_oom", func(s *Settings) *bool { return &s.FailAtCap }),
	{
		key: "roundup_power2_divisions", example: "4 or roundup_power2_divisions:[256:4,512:2,>:1]",
		form:  "a power of two, or a list of MiB:divisions with powers of two for both",
		parse: parseDivisions, format: formatDivisions,
	},

	forPyTorch(flag("expandable_segments", func(s *Settings) *bool { return &s.ExpandableSegments })),
	forPyTorch(size("large_segment_size_mb", "a whole number of MiB above 10", func(s *Settings) *int { return &s.LargeSegmentSize })),
	forPyTorch(size("max_split_size_mb", atLeastLarge, func(s *Settings) *int { return &s.MaxSplitSize })),
	forPyTorch(size("max_non_split_rounding_mb", atLeastLarge, func(s *Settings) *int { return &s.MaxNonSplitRounding })),
	forPyTorch(word("segment_sizes", func(s *Settings) *string { return &s.SegmentSizes }, "cuda", "mlu")),
	{
		key: "garbage_collection_threshold", form: "a number above 0 and below 1", example: "0.8", pytorchOnly: true,
		parse: func(s *Settings, value string) bool {
			f, err := strconv.ParseFloat(value, 64)
			s.GarbageCollectionThreshold = f
			return err == nil && f != 0
		},
		format: func(s *Settings) string { return fmt.Sprint(s.GarbageCollectionThreshold) },
	},

	ignored(word("backend", func(*Settings) *string { return new(string) }, "native")),
	ignoredFlag("release_lock_on_cudamalloc"),
	ignoredFlag("release_lock_on_hipmalloc"),
	ignoredFlag("graph_capture_record_stream_reuse"),
	ignoredFlag("pinned_use_cuda_host_register"),
	ignoredFlag("pinned_use_hip_host_register"),
	ignoredFlag("pinned_use_background_threads"),
	ignoredFlag("pinned_free_catch_all"),
	ignoredNumber("pinned_num_register_threads", "a power of two up to 128", func(n int) bool { return isPowerOfTwo(n) && n <= 128 }),
	ignoredNumber("pinned_reserve_segment_size_mb", "a whole number of MiB", func(n int) bool { return n >= 0 }),
	ignoredNumber("pinned_max_round_threshold_mb", "a whole number of MiB", func(n int) bool { return n >= 0 }),
	ignoredNumber("pinned_max_cached_size_mb", "a whole number of MiB", func(n int) bool { return n >= 0 }),
}

func word[T ~string](key string, field func(*Settings) *T, choices ...T) option {
	form := string(choices[0])
	for _, choice := range choices[1:] {
		form += " or " + string(choice)
	}
	return option{
		key: key, form: form, example: string(choices[0]),
		parse: func(s *Settings, value string) bool {
			*field(s) = T(value)
			return slices.Contains(choices, T(value))
		},
		format: func(s *Settings) string { return string(*field(s)) },
	}
}

func flag(key string, field func(*Settings) *bool) option {
	return option{
		key: key, form: "True or False", example: "True",
		parse: func(s *Settings, value string) bool {
			isTrue := value == "true" || value == "1"
			*field(s) = isTrue
			return isTrue || value == "false" || value == "0"
		},
		format: func(s *Settings) string { return map[bool]string{false: "False", true: "True"}[*field(s)] },
	}
}

func size(key, form string, field func(*Settings) *int) option {
	return option{
		key: key, form: form, example: "128",
		parse: func(s *Settings, value string) bool {
			n, err := strconv.Atoi(value)
			*field(s) = n * mib
			return err == nil && 0 < n && n <= maxSetting/mib
		},
		format: func(s *Settings) string { return strconv.FormatFloat(float64(*field(s))/mib, 'f', -1, 64) },
	}
}

func forPyTorch(o option) option {
	o.pytorchOnly = true
	return o
}

func ignored(o option) option {
	o.format = nil
	return o
}

func ignoredFlag(key string) option {
	return ignored(flag(key, func(*Settings) *bool { return new(bool) }))
}

func ignoredNumber(key, form string, isValid func(int) bool) option {
	return option{key: key, form: form, example: "8", parse: func(_ *Settings, value string) bool {
		n, err := strconv.Atoi(value)
		return err == nil && isValid(n)
	}}
}

func findOption(key string) *option {
	if i := slices.IndexFunc(options, func(o option) bool { return o.key == key }); i >= 0 {
		return &options[i]
	}
	return nil
}

// Apply returns the settings after a string of PyTorch's "key:value,key:value" items. As
// there, the split size, the rounding, the divisions and the collection threshold are first
// reset, and the others stay. Case, white space, a byte-order mark, quotes around the whole
// and empty items make no difference.
func (s Settings) Apply(text string) (Settings, error) {
	s.MaxSplitSize = 0
	s.MaxNonSplitRounding = 0
	s.Divisions = [divisionSlots]int{}
	s.GarbageCollectionThreshold = 0
	for _, item := range splitItems(strings.Trim(strings.Join(strings.Fields(text), ""), "\ufeff\"'")) {
		lower := strings.ToLower(item)
		end := strings.IndexAny(lower+":", ":=")
		key, value := lower[:end], lower[min(end+1, len(lower)):]
		switch o := findOption(key); {
		case o == nil:
			return s, fmt.Errorf("%q has no known key; %s", item, suggest(key))
		case !strings.HasPrefix(lower[end:], ":"):
			if !o.parse(&Settings{}, value) {
				value = o.example
			}
			return s, fmt.Errorf("%q needs a colon between its key and its value, as in %s:%s", item, key, value)
		case !o.parse(&s, value):
			return s, o.refuse(item)
		}
	}
	return s, s.check()
}

// splitItems cuts at the commas that are outside brackets.
func splitItems(text string) []string {
	inList := false
	return strings.FieldsFunc(strings.Map(func(r rune) rune {
		inList = r == '[' || inList && r != ']'
		if r == ',' && !inList {
			return '\n'
		}
		return r
	}, text), func(r rune) bool { return r == '\n' })
}

// suggest names the key that shares most of its two ends with a wrong one.
func suggest(wrong string) string {
	var keys []string
	best, most := "", len(wrong)/2
	for _, o := range options {
		head, tail, both := 0, 0, min(len(wrong), len(o.key))
		for head < both && wrong[head] == o.key[head] {
			head++
		}
		for head+tail < both && wrong[len(wrong)-1-tail] == o.key[len(o.key)-1-tail] {
			tail++
		}
		if head+tail > most {
			best, most = o.key+":"+o.example, head+tail
		}
		if o.format != nil {
			keys = append(keys, o.key)
		}
	}
	if best != "" {
		return "did you mean " + best + "?"
	}
	return "write key:value with one of " + strings.Join(keys, ", ")
}

func parseDivisions(s *Settings, value string) bool {
	s.Divisions = [divisionSlots]int{}
	fill := func(from, to int, text string) bool {
		d, err := strconv.Atoi(text)
		for i := from; i < to; i++ {
			s.Divisions[i] = d
		}
		return err == nil && (d == 0 || isPowerOfTwo(d))
	}
	list, opens := strings.CutPrefix(value, "[")
	list, closes := strings.CutSuffix(list, "]")
	if !opens || !closes {
		return fill(0, divisionSlots, value)
	}
	next := 0 // the slot above the last one named
	for _, entry := range splitItems(list) {
		bound, divisions, _ := strings.Cut(entry, ":")
		from, to := next, divisionSlots
		if bound != ">" {
			n, err := strconv.Atoi(bound)
			if err != nil || !isPowerOfTwo(n) {
				return false
			}
			to = min(bits.Len(uint(n)), divisionSlots)
			if next > 0 {
				from = to - 1
			}
			next = to
		}
		if !fill(from, to, divisions) {
			return false
		}
	}
	return true
}

func formatDivisions(s *Settings) string {
	d := s.Divisions[:]
	begin, end := 0, len(d) // d[:begin+1] are alike, and so are d[end-1:]
	for begin+1 < end && d[begin+1] == d[0] {
		begin++
	}
	if begin+1 == end {
		return strconv.Itoa(d[0])
	}
	for d[end-2] == d[end-1] {
		end--
	}
	text := "["
	for slot := begin; slot < end-1; slot++ {
		text += fmt.Sprintf("%d:%d,", 1<<slot, d[slot])
	}
	return fmt.Sprintf("%s>:%d]", text, d[end-1])
}
