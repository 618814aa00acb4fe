package launch

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	. "github.com/accel/accel/internal/testing/testenv"
)

func read(t testing.TB, text string) ([]node, error) {
	name := filepath.Join(t.TempDir(), "hosts")
	OK(t, os.WriteFile(name, []byte(text), 0o600))
	return readHostfile(name, func(string) {})
}

func TestHostfilesAsPeopleWriteThem(t *testing.T) {
	const clean = "a slots=2\nb.example slots=1\n"
	want := []node{{Host: "a", Slots: []int{0, 1}}, {Host: "b.example", Slots: []int{0}}}
	for _, text := range []string{
		clean, "\ufeffa slots=2\r\n\r\nb.example slots=1", "a slots=2\rb.example\r",
		"# 节点列表\n a\tSLOTS = 2 # r\xe9serv\xe9\n＃ メモ\nb.example\u00a0Slots= 1#x\n",
		"a\nb.example\nA\n", "a max_slots=2\nb.example max-slots=4 slots=1",
		"a:2\nb.example:1\n", "a slots=2 max_slots=8\nb.example slots =01\n",
		Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)),
	} {
		got, err := read(t, text)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%q: %v\n%s", text, err, diff)
		}
	}
	want = []node{{"10.0.0.1", "ana.b", []int{0, 1}}, {"fe80::1", "", []int{0, 1}}, {"::2", "", []int{0}}}
	if diff := cmp.Diff(want, Must(read(t, "ana.b@10.0.0.1:2\n[fe80::1]:2\n::2 slots=1"))); diff != "" {
		t.Error(diff)
	}
}

func TestBadLinesAreNamed(t *testing.T) {
	for _, line := range []string{
		"b lots=8", "b slots=", "b slots=0", "b slots=two", "b slots=1.5", "b 4", "b:2 slots=2", "slots=4", "b slots=99999999999",
		"-oProxyCommand=x slots=1", "$(b) slots=1", "b,c slots=1", "[b]:2", "A slots=1", "root@a slots=1", "a", "b max_slots=x",
	} {
		Fails(t, ErrorOf(read(t, "a slots=1\r\n\r\n"+line+"\r\n")), nil, "hosts:3: ", `"`+line+`"`)
	}
	Fails(t, ErrorOf(read(t, "a\na slots=2")), nil, "hosts:2: ", "already on line 1")
	Fails(t, ErrorOf(read(t, "a\nroot@a")), nil, "hosts:2: ", "another user")
	Fails(t, ErrorOf(read(t, "b:65535\na\na")), nil, "hosts:3: ", "at most 65536 slots")
	Fails(t, ErrorOf(read(t, "# nothing\n")), nil, "names no host")
}

func FuzzHostfile(f *testing.F) {
	f.Add("u@a slots = 2 # x")
	f.Add("[::1]:4")
	f.Fuzz(func(t *testing.T, line string) {
		if n, _, err := parseEntry(line); err == nil && n.Host != "" && (len(n.Slots) == 0 || n.Host[0] == '-' || strings.ContainsAny(n.User+n.Host, " \n;$`'\"")) {
			t.Errorf("%q gives %+v", line, n)
		}
	})
}
