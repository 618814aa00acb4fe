package docs

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/accel/accel/internal/testing/testenv"
)

var (
	fence   = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	span    = regexp.MustCompile("`([^`\n]+)`")
	link    = regexp.MustCompile(`\]\(([^):]+)\)`)
	heading = regexp.MustCompile(`(?m)^#+ (.*)$`)
)

const tutorialPage = "tutorial.md"

func pages() []string { return append(Must(filepath.Glob("*.md")), "../README.md") }

func read(file string) string { return string(Must(os.ReadFile(file))) }

// blocks returns the fenced code of a language, under names such as "graphs.md 1". It leaves out the tutorial,
// whose blocks are run in their order.
func blocks(language string) map[string]string {
	found := map[string]string{}
	for _, page := range pages() {
		count := 0
		for _, match := range fence.FindAllStringSubmatch(read(page), -1) {
			if match[1] == language && page != tutorialPage {
				count++
				found[fmt.Sprint(filepath.Base(page), " ", count)] = match[2]
			}
		}
	}
	return found
}

// spans returns each different piece of code within the text.
func spans() (found []string) {
	for _, page := range pages() {
		for _, match := range span.FindAllStringSubmatch(fence.ReplaceAllString(read(page), ""), -1) {
			found = append(found, match[1])
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

func TestEveryBlockIsOfALanguageThatIsChecked(t *testing.T) {
	for _, page := range pages() {
		checked := []string{"go", "sh", "c", "python"}
		if page == tutorialPage {
			checked = []string{"go", "sh", "text", "diff"}
		}
		for _, match := range fence.FindAllStringSubmatch(read(page), -1) {
			if !slices.Contains(checked, match[1]) {
				t.Errorf("no test takes this block of %s:\n%s", page, match[0])
			}
		}
	}
}

// The README gives the time of this kernel, so it must be the one that is timed.
func TestTheREADMEShowsTheBenchmarksKernel(t *testing.T) {
	Contains(t, blocks("go")["README.md 1"], "func Mandelbrot(")
	Contains(t, read("../bench/kernels/kernels.go"), blocks("go")["README.md 1"])
}

func anchors(page string) (found []string) {
	for _, match := range heading.FindAllStringSubmatch(read(page), -1) {
		words := regexp.MustCompile(`[^a-z0-9 _-]`).ReplaceAllString(strings.ToLower(match[1]), "")
		found = append(found, strings.ReplaceAll(words, " ", "-"))
	}
	return found
}

func TestLinksLeadSomewhere(t *testing.T) {
	for _, page := range pages() {
		for _, match := range link.FindAllStringSubmatch(span.ReplaceAllString(fence.ReplaceAllString(read(page), ""), ""), -1) {
			name, anchor, _ := strings.Cut(match[1], "#")
			target := filepath.Join(filepath.Dir(page), name)
			if name == "" {
				target = page
			}
			if _, err := os.Stat(target); err != nil || anchor != "" && !slices.Contains(anchors(target), anchor) {
				t.Errorf("%s links to %s, which is not there", page, match[1])
			}
		}
		if page != "../README.md" && !strings.Contains(read("../README.md"), "(docs/"+page) {
			t.Errorf("the README does not link to %s", page)
		}
	}
}
