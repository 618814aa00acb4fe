package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	. "github.com/accel/accel/internal/testing/testenv"
)

func FuzzReadCSV(f *testing.F) {
	row := strings.Repeat("0,16,2.5,7,", pixels/4) + "3\n"
	named := header(func(i int) string { return fmt.Sprint("p", i) })
	f.Add(row)
	f.Add("\ufeffTitle\r\n# note\r\n" + strings.ReplaceAll(row, ",", ";"))
	f.Add("label," + strings.TrimSuffix(named, ",p64\n") + "\n" + row)
	f.Add("," + named + "0," + row)
	f.Add("# " + strings.ReplaceAll(header(strconv.Itoa)+row, ",", " "))
	f.Fuzz(func(t *testing.T, text string) {
		got, err := readCSV("f", strings.NewReader(text))
		again, otherErr := readCSV("f", strings.NewReader(text))
		if fmt.Sprint(err) != fmt.Sprint(otherErr) || got.digest() != again.digest() {
			t.Fatalf("one file gave %v, %v and then %v, %v", got, err, again, otherErr)
		}
		if err != nil {
			return
		}
		if len(got.pixels) != pixels*got.len() || !(slices.Min(got.pixels) >= 0 && slices.Max(got.pixels) <= brightest) ||
			slices.Min(got.labels) < 0 || slices.Max(got.labels) >= classes {
			t.Fatalf("these are not digits: %v", got)
		}
		var clean strings.Builder
		for i, label := range got.labels {
			fmt.Fprintln(&clean, strings.Trim(fmt.Sprint(got.pixels[i*pixels:][:pixels]), "[]"), label)
		}
		if again = Must(readCSV("clean", strings.NewReader(clean.String()))); got.digest() != again.digest() {
			t.Fatalf("%v was written plainly, and read as %v", got, again)
		}
	})
}

// FuzzCheckpoint covers the metadata, as lines of KEY=VALUE. The rest is for safetensors and the generator to read.
func FuzzCheckpoint(f *testing.F) {
	f.Add("format=accel.digits\nversion=1\nepochs=3\nloss=0.25\nseed=7")
	c := checkpoint{epochs: 5, settings: map[string]string{"seed": "7"}}
	f.Fuzz(func(t *testing.T, text string) {
		metadata := map[string]string{}
		for line := range strings.SplitSeq(text, "\n") {
			key, value, _ := strings.Cut(line, "=")
			metadata[key] = value
		}
		done, err := c.check(metadata)
		isOurs := metadata["format"] == checkpointFormat && metadata["version"] == checkpointVersion && metadata["seed"] == "7"
		if err == nil && (!isOurs || done.epochs < 1 || done.epochs > c.epochs) || err != nil && done != (milestone{}) {
			t.Fatalf("%q gives %+v, %v", metadata, done, err)
		}
	})
}

func TestOfTwoSetsOfPixelsTheFirstIsRead(t *testing.T) {
	names := func(prefix string) string {
		return strings.TrimSuffix(header(func(i int) string { return fmt.Sprint(prefix, i) }), prefix+"64\n")
	}
	text := names("raw") + names("blurred") + "label\n" + strings.Repeat("1,", pixels) + strings.Repeat("2,", pixels) + "3\n"
	for range 40 {
		if got := Must(readCSV("f", strings.NewReader(text))); got.pixels[0] != 1 {
			t.Fatalf("it read %v", got)
		}
	}
}

func TestEmptyCellsAndRowsTakeLittleMemory(t *testing.T) {
	const size = 1 << 20
	for filler, want := range map[string]string{",": "f:1: the row is longer than the limit of 256 KiB", "\n": "no digits"} {
		text := strings.Repeat(filler, size)
		AllocatesAtMost(t, 12*size, func() { Fails(t, ErrorOf(readCSV("f", strings.NewReader(text))), nil, want) })
	}
}
