package alloc

import (
	"math"
	"reflect"
	"testing"

	. "github.com/accel/accel/internal/testing/testenv"
)

func TestSpellingsMeanTheSame(t *testing.T) {
	const clean = "roundup_power2_divisions:[128:8,256:4,>:1],expandable_segments:True,max_split_size_mb:128"
	for _, text := range []string{
		clean,
		" expandable_segments : true ,\tmax_split_size_mb: 128, roundup_power2_divisions: [ 128:8, 256:4, >:1, ],\r\n",
		"\ufeff\"EXPANDABLE_SEGMENTS:TRUE,,max_split_size_mb:128,\u00a0roundup_power2_divisions:[128:8,256:4,>:1]\"",
		clean + ",backend:native,pinned_num_register_threads:8,release_lock_on_cudamalloc:False",
		clean + ",pinned_use_hip_host_register:True,release_lock_on_hipmalloc:False",
	} {
		Equal(t, Must(Settings{}.Apply(text)).String(), clean, text)
	}
	Equal(t, Must(Settings{}.Apply(clean)).Divisions, [...]int{8, 8, 8, 8, 8, 8, 8, 8, 4, 1, 1, 1, 1, 1, 1, 1}, "divisions")
}

func TestEveryFlagTakesBothValues(t *testing.T) {
	for _, o := range options {
		if o.form == "True or False" {
			OK(t, ErrorOf(Settings{}.Apply(o.key+":True,"+o.key+":False")))
		}
	}
}

func TestAStringResetsSomeSettings(t *testing.T) {
	s := Must(Settings{}.Apply("max_split_size_mb:64,large_segment_size_mb:64,expandable_segments:True,roundup_power2_divisions:4,garbage_collection_threshold:0.5"))
	Equal(t, Must(s.Apply("")).String(), "expandable_segments:True,large_segment_size_mb:64", "what is left")
}

func TestMistakesShowTheRightForm(t *testing.T) {
	for text, fragments := range map[string][]string{
		"max_split_size_mb=8000":                        {`"max_split_size_mb=8000"`, "as in max_split_size_mb:8000"},
		"expandable_segments":                           {"as in expandable_segments:True"},
		"expandable_segment:True":                       {"did you mean expandable_segments:True"},
		"foo:1,bar:2":                                   {`"foo:1"`, "max_split_size_mb"},
		"expandable_segments:none":                      {"True or False"},
		"garbage_collection_threshold:1.2":              {"threshold:1.2", "below 1"},
		"garbage_collection_threshold:0":                {"above 0"},
		"max_split_size_mb:2":                           {`"max_split_size_mb:2"`, "at least the large segment size"},
		"max_split_size_mb:30x":                         {"whole number"},
		"max_split_size_mb:99999999999999":              {"whole number"},
		"max_split_size_mb:32,large_segment_size_mb:64": {`"max_split_size_mb:32"`},
		"large_segment_size_mb:10":                      {"above 10"},
		"pinned_num_register_threads:1024":              {"up to 128"},
		"per_process_memory_fraction:-0.1":              {"from 0 to 1"},
		"per_process_memory_fraction:NaN":               {"from 0 to 1"},
		"roundup_power2_divisions:3":                    {"power of two"},
		"roundup_power2_divisions:[3:2]":                {"[256:4,512:2,>:1]"},
		"roundup_power2_divisions:[64:2":                {"[256:4,512:2,>:1]"},
		"backend:cudaMallocAsync":                       {`"backend:cudaMallocAsync"`, "native"},
		"policy:best":                                   {"paged or pytorch"},
	} {
		Fails(t, ErrorOf(Settings{}.Apply(text)), nil, fragments...)
	}
}

func TestWrongSettingsChangeNothing(t *testing.T) {
	r := newRig(gib, "roundup_power2_divisions:4")
	for _, s := range []Settings{{MaxSplitSize: -mib}, {MaxSplitSize: 30*mib + 1}, {MemoryFraction: new(math.NaN())}, {Divisions: [16]int{3}}, {Policy: "best"}} {
		Fails(t, r.Configure(s), nil, "must be")
	}
	Equal(t, r.Settings().String(), "roundup_power2_divisions:4", "the settings")
	Fails(t, New(sizedSource{r.source}, Config{}).Configure(Settings{Policy: Paged}), nil, "virtual memory")
}

func FuzzApply(f *testing.F) {
	for _, conf := range append(modelSettings, "roundup_power2_divisions:[1:2,8:4,32768:8]", "roundup_power2_divisions:[4:2,>:4]") {
		f.Add(conf)
	}
	f.Fuzz(func(t *testing.T, conf string) {
		s, err := Settings{}.Apply(conf)
		if err != nil {
			return
		}
		again := Must(Settings{}.Apply(s.String()))
		if s.MemoryFraction != nil && *s.MemoryFraction == 1 {
			s.MemoryFraction = nil
		}
		if !reflect.DeepEqual(again, s) {
			t.Fatalf("%q printed as %q, which means %+v and not %+v", conf, s, again, s)
		}
	})
}
