package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	. "github.com/accel/accel/internal/testing/testenv"
)

func execute(t *testing.T, args ...string) (string, error) {
	var stdout bytes.Buffer
	cmd := command()
	cmd.SetArgs(args)
	cmd.SetOut(&stdout)
	cmd.SetErr(io.Discard)
	err := cmd.ExecuteContext(t.Context())
	return stdout.String(), err
}

func trained(t *testing.T, args ...string) (r result) {
	OK(t, json.Unmarshal([]byte(Must(execute(t, append(args, "--json")...))), &r))
	r.StepsPerSecond = 0
	return r
}

func uciSplit(t *testing.T) []string {
	if testing.Short() {
		t.Skip("it trains for 30 epochs")
	}
	return []string{"--train", Shared(t, "data/digits/optdigits.tra"), "--test", Shared(t, "data/digits/optdigits.tes")}
}

func TestAccuracyOnTheUCISplit(t *testing.T) {
	r := trained(t, uciSplit(t)...)
	if r.Accuracy < 0.955 {
		t.Errorf("got %+v", r)
	}
}

func TestOneSeedGivesOneResult(t *testing.T) {
	first := trained(t, "--epochs=4", "--seed=5")
	if again, other := trained(t, "--epochs=4", "--seed=5"), trained(t, "--epochs=4", "--seed=6"); first != again || first == other || first.Accuracy < 0.85 {
		t.Errorf("seed 5 gave %+v and then %+v, and seed 6 gave %+v", first, again, other)
	}
}

func TestReport(t *testing.T) {
	output := Must(execute(t, "--epochs=1", "--device=sim:1"))
	for _, part := range []string{"1438 digits on sim:1", "epoch 1/1", "on 359 unseen", "reserved"} {
		if !strings.Contains(output, part) {
			t.Errorf("%q is not in:\n%s", part, output)
		}
	}
	Fails(t, ErrorOf(execute(t, "--epochs=0")), nil, "--epochs is 0")
	Fails(t, ErrorOf(execute(t, "--train=a.csv")), nil, "missing [test]")
	Fails(t, ErrorOf(execute(t, "--train=a.csv", "--test=b.csv")), nil, "a.csv")
	Fails(t, ErrorOf(execute(t, "--train=", "--test=")), nil, "name of a file")
	Fails(t, ErrorOf(execute(t, "--snapshot=")), nil, "name of a file")
	Fails(t, ErrorOf(execute(t, "--snapshot=no/such/folder/memory.pickle")), nil, "--snapshot", "no/such/folder")
	Fails(t, ErrorOf(execute(t, "--amp=f8")), nil, "f8", "bf16 or f16")
	Fails(t, ErrorOf(execute(t, "--device=mtia")), nil, "not built")
}

func header(name func(column int) string) string {
	var names []string
	for column := range pixels + 1 {
		names = append(names, name(column))
	}
	return strings.Join(names, ",") + "\n"
}

var sampleRows = strings.SplitAfterN(builtIn, "\n", 4)[:3]

func TestCSVAsPeopleSaveIt(t *testing.T) {
	clean, named := strings.Join(sampleRows, ""), header(func(i int) string { return fmt.Sprint("pixel ", i) })
	labelFirst := "Label," + strings.TrimSuffix(named, ",pixel 64\n") + "\n"
	for _, row := range sampleRows {
		labelFirst += row[len(row)-2:len(row)-1] + "," + row[:len(row)-3] + "\n"
	}
	want := Must(readCSV("clean", strings.NewReader(clean)))
	for name, text := range map[string]string{
		"BOM and CRLF":     "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16 with tabs": Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, ",", "\t"))),
		"titles":           "Digits, \"scanned\n\nExported;2026\n" + named + clean,
		"counting header":  header(func(i int) string { return fmt.Sprint(i) }) + clean,
		"label first":      labelFirst,
		"numeric titles":   "2024\nDigits 8 8\n# 1797 64\n#" + sampleRows[1] + clean,
		"pandas index":     "," + named + "0," + sampleRows[0] + "1," + sampleRows[1] + "2," + sampleRows[2],
		"comments":         strings.ReplaceAll(clean, "\n", "\n# checked on 3 May\n"),
		"blank rows":       strings.ReplaceAll(clean, "\n", "\n \n,,,\n"),
		"decimal commas":   strings.ReplaceAll(clean, ",", ",0;"),
		"quoted":           `"` + strings.NewReplacer(",", `", "`, "\n", "\"\n\"").Replace(strings.TrimSpace(clean)) + `"`,
		"spaces":           strings.ReplaceAll(clean, ",", "  "),
	} {
		got, err := readCSV(name, strings.NewReader(text))
		if diff := cmp.Diff(want, got, cmp.AllowUnexported(digits{})); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestBadRowsAreNamed(t *testing.T) {
	row := sampleRows[0]
	for text, want := range map[string]string{
		"":                                     "f.csv has no digits",
		"title\n\n" + row[2:]:                  "f.csv:3: the row has 64 values",
		strings.Repeat("?,", 64) + "1\n" + row: `f.csv:1: column 1 is "?"`,
		strings.Repeat(",", 44) + strings.Repeat("1,", 20) + "1\n" + row: `f.csv:1: column 1 is ""`,
		"x" + row:                              `f.csv:1: column 1 is "x0"`,
		row + "#N/A" + row[1:]:                 `f.csv:2: column 1 is "#N/A"`,
		row + row[1:]:                          `f.csv:2: column 1 is ""`,
		row + "17" + row[1:]:                   `f.csv:2: column 1 is "17", and a pixel is`,
		row + "NaN" + row[1:]:                  `f.csv:2: column 1 is "NaN"`,
		row + row[:len(row)-2] + "10\r\n":      `f.csv:2: column 65 is "10"`,
		row + "\r\n" + "a note below the data": "f.csv:3: the row has 5 values",
	} {
		Fails(t, ErrorOf(readCSV("f.csv", strings.NewReader(text))), nil, want)
	}
}
