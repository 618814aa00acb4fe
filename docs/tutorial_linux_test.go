package docs

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/accel/accel/internal/testing/testenv"
)

var fileComment = regexp.MustCompile(`^// (\w+\.go)\n`)

// tutorial follows the page as a reader would. It saves each Go block under the name in its first line, runs each shell
// block, holds the output against the text block that follows, and applies a diff to the file that it saved last.
func (m *machine) tutorial(t *testing.T) {
	var file, output string
	dir := t.TempDir()
	for _, match := range fence.FindAllStringSubmatch(read(tutorialPage), -1) {
		language, block := match[1], match[2]
		if output != "" && language != "text" {
			t.Fatalf("the tutorial does not show this output:\n%s", output)
		}
		switch language {
		case "go":
			name := fileComment.FindStringSubmatch(block)
			if name == nil {
				t.Fatalf("this block does not name its file:\n%s", block)
			}
			file = filepath.Join(dir, name[1])
			write(t, file, block)
		case "diff":
			before, after := sides(block)
			Contains(t, read(file), before)
			write(t, file, strings.Replace(read(file), before, after, 1))
		case "sh":
			output, dir = m.runAndStay(t, dir, block)
		case "text":
			if !shows(block, output) {
				t.Fatalf("the tutorial shows:\n%sbut the output is:\n%s", block, output)
			}
			output = ""
		}
	}
	Equal(t, output, "")
}

// runAndStay returns what a script prints, and the folder in which it ends.
func (m *machine) runAndStay(t *testing.T, dir, script string) (output, endDir string) {
	printed := strings.TrimSuffix(m.run(t, dir, script+"pwd"), "\n")
	lastLine := strings.LastIndex(printed, "\n") + 1
	output, endDir = printed[:lastLine], printed[lastLine:]
	OK(t, ErrorOf(os.Stat(endDir)))
	return output, endDir
}

// sides returns the lines of a diff before and after it is applied.
func sides(diff string) (before, after string) {
	for line := range strings.Lines(diff) {
		if line[0] != '+' {
			before += line[1:]
		}
		if line[0] != '-' {
			after += line[1:]
		}
	}
	return before, after
}

// shows reports whether a listing is the whole output, where a line "..." stands for any lines.
func shows(listing, output string) bool {
	pattern := strings.ReplaceAll(regexp.QuoteMeta(listing), regexp.QuoteMeta("...\n"), `(.*\n)*`)
	return regexp.MustCompile("^" + pattern + "$").MatchString(output)
}

func TestAListingMustShowAllButWhatItLeavesOut(t *testing.T) {
	const output = "a\nb\nc\n"
	for listing, want := range map[string]bool{output: true, "a\n...\n": true, "...\nc\n": true, "a\nc\n": false, "a\nb\n": false, "...\nb\n": false} {
		if shows(listing, output) != want {
			t.Errorf("%q: want %v", listing, want)
		}
	}
}
