package docs

import (
	"debug/elf"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	. "github.com/accel/accel/internal/testing/testenv"
)

func isStatic(t *testing.T, binary string) bool {
	f := Must(elf.Open(binary))
	defer func() { OK(t, f.Close()) }()
	return !slices.ContainsFunc(f.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP })
}

func (m *machine) install(t *testing.T) {
	Contains(t, m.run(t, m.project, blocks("sh")["README.md 2"]), "cpu:0")
	Contains(t, m.run(t, m.project, "accel --version"), "v0.1.0")

	write(t, filepath.Join(m.project, "readme", "main.go"), blocks("go")["README.md 2"])
	Contains(t, m.run(t, m.project, "go build -o first ./readme && ./first"), "[0 1 1 15]\n")
	if !isStatic(t, filepath.Join(m.project, "first")) {
		t.Error("a program that uses only cpu is not static")
	}
	required := m.run(t, m.project, `go mod tidy && grep -oE '\S+ v[0-9]' go.mod`)
	if want := module + " v0\ngolang.org/x/sys v0\n"; required != want {
		t.Errorf("the user's module requires:\n%swant:\n%s", required, want)
	}
	if strings.Contains(read("../go.mod"), "replace") {
		t.Error("go.mod has a replace directive")
	}
}

// programs builds examples as the user's own, which shows that they need nothing internal.
func (m *machine) programs(t *testing.T) {
	m.run(t, m.project, `cp -r "$CHECKOUT"/examples/{deepspeed,nbody,backend} . && rm nbody/kernels_accel.go && go get ./... && go generate ./nbody`)
	Contains(t, m.run(t, m.project, "go run ./deepspeed"), "peak memory on cpu:0")
	Contains(t, m.run(t, m.project, "go run ./nbody"), "of plain Go")
	Contains(t, m.run(t, m.project, "go test -count=1 -v ./backend"), "--- PASS: TestConformance/kernel/group")
}

// archives tries those that the manual's commands have left.
func (m *machine) archives(t *testing.T) {
	dir, name := filepath.Join(m.checkout, "released"), "accel-linux-"+runtime.GOARCH
	m.run(t, dir, `sha256sum -c SHA256SUMS && for archive in *.tar.gz; do tar -xzf "$archive"; done`)
	for folder, static := range map[string]bool{name: false, name + "-static": true} {
		Contains(t, m.run(t, filepath.Join(dir, folder), "ls LICENSE licenses/go/LICENSE licenses/github.com/spf13/pflag/LICENSE README.md docs/runtime.md docs/performance.svg && env -i ./accel bench --device cpu alloc"), "Mops/s")
		if isStatic(t, filepath.Join(dir, folder, "accel")) != static {
			t.Errorf("%s: static is not %v", folder, static)
		}
	}
	Contains(t, m.run(t, m.checkout, "tar -xzf accel-bundle.tar.gz && accel-bundle/run cpu alloc >/dev/null && cat accel-report.txt"), "0 failed")
	Contains(t, m.run(t, m.checkout, "cd accel-bundle/sweep && ./sweep decoding.tsv 1x8x16x64"), "decode:4 bf16 1x2048")
}
