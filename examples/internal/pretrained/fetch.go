// Package pretrained finds a model's files on this machine, or downloads them from Hugging Face.
package pretrained

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/signal"
	"path"
	"regexp"
	"slices"
	"strings"
	"syscall"
)

// hubName matches a model's name, and then perhaps the path of one of its files.
var hubName = regexp.MustCompile(`^(\w[\w.-]*/\w[\w.-]*)(?:/(.+))?$`)

// Fetch returns the path of a model on this machine. The model is one of these:
//
//   - A folder or a file, whose path is returned as it is.
//   - A Hugging Face name, such as "openai-community/gpt2". The files are downloaded, and their folder is returned. One that the
//     model lacks is left out, so opening it fails as in any other folder. Weights such as "model.safetensors" that are
//     published in shards come as those shards and their index.
//   - A name and one file, such as "owner/name/weights.gguf". That file is downloaded, and its path is returned. A safetensors
//     file holds only weights, so the other files that are not weights come beside it.
//
// Downloads show their progress on standard error. They go to the cache of Python's huggingface_hub, and follow its variables
// HF_HOME, HF_HUB_CACHE, HF_ENDPOINT, HF_TOKEN and HF_HUB_DOWNLOAD_TIMEOUT. A model stays at the revision that is in the cache,
// and what is there needs no network. Several processes may fetch at once. An interrupt ends a download with an error, and leaves
// no part of its file.
func Fetch(ctx context.Context, model string, files ...string) (string, error) {
	return FetchChecked(ctx, model, func(string) error { return nil }, files...)
}

// FetchChecked is [Fetch] for a caller that can tell from a model's small files whether it is of any use. Before safetensors are
// downloaded, check is given the folder that holds the other files. Its error is returned as it is.
func FetchChecked(ctx context.Context, model string, check func(folder string) error, files ...string) (string, error) {
	_, err := os.Stat(model)
	if err == nil {
		return model, nil
	}
	parts := hubName.FindStringSubmatch(model)
	if parts == nil {
		return "", fmt.Errorf("the model %q is not a folder, a file or a Hugging Face name such as owner/name: %w", model, err)
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	unavailable := func(err error) (string, error) {
		return "", fmt.Errorf("the model %q is not on this machine, and cannot be downloaded: %w", model, err)
	}
	repo, err := openRepository(ctx, parts[1])
	if err != nil {
		return unavailable(err)
	}

	named := parts[2]
	folder := path.Dir(named)
	weights := slices.DeleteFunc(slices.Clone(files), func(file string) bool { return !isSafetensors(file) })
	if named == "" || isSafetensors(named) {
		if err := fetchSettings(ctx, repo, folder, files); err != nil {
			return unavailable(err)
		}
	}
	if isSafetensors(named) && !repo.hasWeights(named) || named == "" && !repo.hasWeights(weights...) {
		if err := check(repo.path(folder)); err != nil {
			return "", err
		}
	}
	if named != "" {
		err = repo.download(ctx, named)
	} else {
		err = fetchWeights(ctx, repo, weights)
	}
	if err != nil {
		return unavailable(err)
	}
	return repo.path(named), nil
}

const indexSuffix = ".index.json"

func isSafetensors(file string) bool { return strings.HasSuffix(file, ".safetensors") }

// hasWeights reports whether the cache has each file, or the index of its shards.
func (r *repository) hasWeights(files ...string) bool {
	return !slices.ContainsFunc(files, func(file string) bool { return !r.has(file) && !r.has(file+indexSuffix) })
}

// fetchSettings downloads those files of a folder that are not weights, and that the model has.
func fetchSettings(ctx context.Context, repo *repository, folder string, files []string) error {
	for _, file := range files {
		if isSafetensors(file) {
			continue
		}
		if err := repo.download(ctx, path.Join(folder, file)); err != nil && !errors.Is(err, errNoSuchFile) {
			return err
		}
	}
	return nil
}

// fetchWeights downloads those that the model has, whole or in shards.
func fetchWeights(ctx context.Context, repo *repository, files []string) error {
	for _, file := range files {
		err := repo.download(ctx, file)
		if errors.Is(err, errNoSuchFile) {
			err = fetchShards(ctx, repo, file+indexSuffix)
		}
		if err != nil && !errors.Is(err, errNoSuchFile) {
			return err
		}
	}
	return nil
}

// fetchShards downloads an index of weights, and the files that it names.
func fetchShards(ctx context.Context, repo *repository, indexFile string) error {
	if err := repo.download(ctx, indexFile); err != nil {
		return err
	}
	var index struct {
		Shards map[string]string `json:"weight_map"`
	}
	if err := ReadJSON(repo.path(indexFile), &index); err != nil {
		return err
	}
	for _, shard := range slices.Compact(slices.Sorted(maps.Values(index.Shards))) {
		if err := repo.download(ctx, shard); err != nil {
			return err
		}
	}
	return nil
}

// ReadJSON decodes a file such as config.json into value. The file may start with a byte order mark.
func ReadJSON(path string, value any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), value); err != nil {
		return &fs.PathError{Op: "read", Path: path, Err: err}
	}
	return nil
}

// ReadOptionalJSON is [ReadJSON] for a file that may be absent, which leaves value as it is.
func ReadOptionalJSON(path string, value any) error {
	if err := ReadJSON(path, value); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
