package pretrained_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/accel/accel/examples/internal/pretrained"
	. "github.com/accel/accel/internal/testing/testenv"
)

var commit = strings.Repeat("5a", 20)

// serve starts a hub with the one model "owner/name", which needs the token "secret", and gives the test an empty cache.
// A file that holds "cut" breaks off, one that holds "stall" falls silent, and one that holds "interrupt" then interrupts this process.
func serve(t *testing.T, files map[string]string) *httptest.Server {
	routes := http.NewServeMux()
	routes.HandleFunc("/api/models/owner/name/revision/main", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer secret" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprintf(w, `{"sha": %q}`, commit)
	})
	routes.HandleFunc("/owner/name/resolve/"+commit+"/{file...}", func(w http.ResponseWriter, r *http.Request) {
		content, ok := files[r.PathValue("file")]
		if !ok {
			w.WriteHeader(http.StatusNotFound)
		}
		if content == "cut" {
			w.Header().Set("Content-Length", "100")
		}
		fmt.Fprint(w, content)
		if content == "stall" || content == "interrupt" {
			w.(http.Flusher).Flush()
			if content == "interrupt" {
				_ = Must(os.FindProcess(os.Getpid())).Signal(os.Interrupt) // the test sees whether it came
			}
			<-r.Context().Done()
		}
	})
	hub := httptest.NewUnstartedServer(routes)
	hub.EnableHTTP2 = true // as the real one speaks
	hub.StartTLS()
	t.Cleanup(hub.Close)
	usual := http.DefaultClient
	http.DefaultClient = hub.Client()
	t.Cleanup(func() { http.DefaultClient = usual })
	t.Setenv("HF_ENDPOINT", hub.URL)
	t.Setenv("HF_TOKEN", "secret")
	t.Setenv("HF_HUB_CACHE", "")
	t.Setenv("HF_HOME", t.TempDir())
	return hub
}

func cached(path ...string) string {
	return filepath.Join(os.Getenv("HF_HOME"), "hub", "models--owner--name", filepath.Join(path...))
}

func read(path ...string) string { return string(Must(os.ReadFile(filepath.Join(path...)))) }

func TestShardsComeOnceAndThenNeedNoNetwork(t *testing.T) {
	hub := serve(t, map[string]string{
		"pooling/config.json":          "{}",
		"model.safetensors.index.json": "\ufeff" + `{"weight_map": {"a": "1.safetensors", "b": "2 #.safetensors", "c": "1.safetensors"}}`,
		"1.safetensors":                "first",
		"2 #.safetensors":              "second",
	})
	for range 2 {
		folder := Must(pretrained.Fetch(t.Context(), "owner/name", "pooling/config.json", "absent.json", "model.safetensors"))
		Equal(t, folder, cached("snapshots", commit))
		Equal(t, read(cached("refs", "main")), commit)
		Equal(t, read(folder, "pooling", "config.json"), "{}")
		Equal(t, read(folder, "1.safetensors")+read(folder, "2 #.safetensors"), "firstsecond")
		Fails(t, ErrorOf(os.Stat(filepath.Join(folder, "absent.json"))), fs.ErrNotExist)
		hub.Close()
	}
}

func TestOneFileOfAModel(t *testing.T) {
	serve(t, map[string]string{"small/q4.gguf": "weights"})
	Equal(t, read(Must(pretrained.Fetch(t.Context(), "owner/name/small/q4.gguf", "config.json"))), "weights")
}

func TestOneSafetensorsFileComesWithItsSettings(t *testing.T) {
	serve(t, map[string]string{"small/f16.safetensors": "weights", "small/config.json": "{}", "small/model.safetensors": "others"})
	path := Must(pretrained.Fetch(t.Context(), "owner/name/small/f16.safetensors", "config.json", "model.safetensors"))
	Equal(t, read(path), "weights")
	Near(t, namesIn(filepath.Dir(path)), []string{"config.json", "f16.safetensors"}, 0, 0)
}

func namesIn(folder string) (names []string) {
	for _, entry := range Must(os.ReadDir(folder)) {
		names = append(names, entry.Name())
	}
	return names
}

func TestAModelIsRefusedBeforeItsWeightsCome(t *testing.T) {
	serve(t, map[string]string{"config.json": "gpt2", "model.safetensors": "weights"})
	refuse := func(folder string) error { return errors.New(read(folder, "config.json")) }
	for _, model := range []string{"owner/name", "owner/name/model.safetensors"} {
		Equal(t, ErrorOf(pretrained.FetchChecked(t.Context(), model, refuse, "model.safetensors", "config.json")).Error(), "gpt2")
		Near(t, namesIn(cached("snapshots", commit)), []string{"config.json"}, 0, 0)
	}
}

func TestABrokenOffDownloadLeavesNothing(t *testing.T) {
	serve(t, map[string]string{"config.json": "{}", "stalled.bin": "stall", "interrupted.bin": "interrupt"})
	Must(pretrained.Fetch(t.Context(), "owner/name", "config.json"))
	if runtime.GOOS != "windows" { // where a process cannot interrupt itself
		Fails(t, ErrorOf(pretrained.Fetch(t.Context(), "owner/name", "interrupted.bin")), nil, "interrupted.bin", "interrupt signal")
	}
	t.Setenv("HF_HUB_DOWNLOAD_TIMEOUT", "0.2")
	Fails(t, ErrorOf(pretrained.Fetch(t.Context(), "owner/name", "stalled.bin")), nil, "stalled.bin", "sent nothing", "HF_HUB_DOWNLOAD_TIMEOUT")
	Near(t, namesIn(cached("snapshots", commit)), []string{"config.json"}, 0, 0)
}

func TestAPathIsReturnedAsItIs(t *testing.T) {
	for _, path := range []string{t.TempDir(), "fetch.go"} {
		Equal(t, Must(pretrained.Fetch(t.Context(), path, "config.json")), path)
	}
}

func TestFailuresNameTheirCause(t *testing.T) {
	serve(t, map[string]string{"long.bin": "cut", "model.safetensors.index.json": `{"weight_map": {"a": "../a"}}`})
	fetch := func(model string, files ...string) error {
		return ErrorOf(pretrained.Fetch(t.Context(), model, files...))
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	Fails(t, ErrorOf(pretrained.Fetch(cancelled, "owner/name")), context.Canceled)
	t.Setenv("HF_TOKEN", "")
	Fails(t, fetch("owner/name"), nil, "401", "HF_TOKEN")
	t.Setenv("HF_TOKEN", "secret")
	Fails(t, fetch("./no/folder"), fs.ErrNotExist, "./no/folder")
	Fails(t, fetch("owner/other"), nil, "owner/other", "not found")
	Fails(t, fetch("owner/name/q4.gguf"), nil, "q4.gguf", "not found")
	Fails(t, fetch("owner/name", "model.safetensors"), nil, `"../a" is outside`)
	Fails(t, fetch("owner/name", "long.bin"), nil, "long.bin", "unexpected EOF")
	Fails(t, ErrorOf(os.Stat(cached("snapshots", commit, "long.bin"))), fs.ErrNotExist)
}
