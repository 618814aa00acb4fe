package pretrained

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/schollz/progressbar/v3"

	"github.com/accel/accel/internal/base/atomicfile"
)

var (
	errNoSuchFile = errors.New("not found")
	commitHash    = regexp.MustCompile(`^[0-9a-f]{40}$`)
)

// A repository is one revision of a model on the hub, and its place in the cache. Files are stored in the snapshot itself,
// as huggingface_hub stores them where it has no symbolic links.
type repository struct {
	name, commit string
	cache        string // the model's own folder
}

// openRepository takes the revision that is in the cache, or else asks the hub for the latest.
func openRepository(ctx context.Context, name string) (*repository, error) {
	cache, err := cacheFolder()
	if err != nil {
		return nil, err
	}
	repo := &repository{name: name, cache: filepath.Join(cache, "models--"+strings.ReplaceAll(name, "/", "--"))}
	ref := filepath.Join(repo.cache, "refs", "main")
	if cached, err := os.ReadFile(ref); err == nil && commitHash.Match(cached) {
		repo.commit = string(cached)
		return repo, nil
	}
	if repo.commit, err = latestCommit(ctx, name); err != nil {
		return nil, err
	}
	return repo, store(ref, strings.NewReader(repo.commit))
}

func cacheFolder() (string, error) {
	if folder := os.Getenv("HF_HUB_CACHE"); folder != "" {
		return folder, nil
	}
	if folder := os.Getenv("HF_HOME"); folder != "" {
		return filepath.Join(folder, "hub"), nil
	}
	if folder := os.Getenv("XDG_CACHE_HOME"); folder != "" {
		return filepath.Join(folder, "huggingface", "hub"), nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".cache", "huggingface", "hub"), err
}

func latestCommit(ctx context.Context, name string) (string, error) {
	response, err := get(ctx, "api/models/"+name+"/revision/main")
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	var revision struct{ SHA string }
	if err := json.NewDecoder(response.Body).Decode(&revision); err != nil {
		return "", fmt.Errorf("%s: %w", response.Request.URL.Redacted(), err)
	}
	if !commitHash.MatchString(revision.SHA) {
		return "", fmt.Errorf("%s names no commit", response.Request.URL.Redacted())
	}
	return revision.SHA, nil
}

func (r *repository) path(file string) string {
	return filepath.Join(r.cache, "snapshots", r.commit, file)
}

func (r *repository) has(file string) bool {
	_, err := os.Stat(r.path(file))
	return err == nil
}

// download puts a file in the cache unless it is there. The cache also remembers which files give errNoSuchFile.
func (r *repository) download(ctx context.Context, file string) error {
	if !filepath.IsLocal(file) {
		return fmt.Errorf("the file %q is outside the model's folder", file)
	}
	if r.has(file) {
		return nil
	}
	absence := filepath.Join(r.cache, ".no_exist", r.commit, file)
	if _, err := os.Stat(absence); err == nil {
		return fmt.Errorf("%s: %w", file, errNoSuchFile)
	}
	response, err := get(ctx, r.name+"/resolve/"+r.commit+"/"+file)
	if errors.Is(err, errNoSuchFile) {
		_ = store(absence, http.NoBody) // without it, the hub is only asked again
	}
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	bar := progressbar.DefaultBytes(response.ContentLength, file)
	defer func() { _ = bar.Exit() }()
	if err := store(r.path(file), io.TeeReader(response.Body, bar)); err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	return nil
}

// get asks the hub for a path. Any answer but success is an error.
func get(ctx context.Context, path string) (*http.Response, error) {
	endpoint := strings.TrimSuffix(cmp.Or(os.Getenv("HF_ENDPOINT"), "https://huggingface.co"), "/")
	escaped := (&url.URL{Path: "/" + path}).EscapedPath()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, endpoint+escaped, nil)
	if err != nil {
		return nil, err
	}
	if token := os.Getenv("HF_TOKEN"); token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := doWatched(request)
	if err != nil || response.StatusCode == http.StatusOK {
		return response, err
	}
	_ = response.Body.Close()
	address := request.URL.Redacted()
	switch response.StatusCode {
	case http.StatusNotFound:
		return nil, fmt.Errorf("%s: %w", address, errNoSuchFile)
	case http.StatusUnauthorized, http.StatusForbidden:
		return nil, fmt.Errorf("%s: %s; check the name, and set HF_TOKEN if the model is private or gated", address, response.Status)
	}
	return nil, fmt.Errorf("%s: %s", address, response.Status)
}

// store writes a file, which appears whole or not at all.
func store(path string, content io.Reader) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return atomicfile.Write(path, func(file io.Writer) error {
		_, err := io.Copy(file, content)
		return err
	})
}
