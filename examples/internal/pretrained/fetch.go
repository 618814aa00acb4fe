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
	"regexp"
	"slices"
	"strings"
)

// hubName matches a model's name, and then perhaps the path of one of its files.
var hubName = regexp.MustCompile(`^(\w[\w.-]*/\w[\w.-]*)(?:/(.+))?$`)

// Fetch returns the path of a model on this machine. The model is one of these:
//
//   - A folder or a file, whose path is returned as it is.
//   - A Hugging Face name, such as "openai-community/gpt2". The files are downloaded, and their folder is returned. One that the
//     model lacks is left out, so opening it fails as in any other folder. Weights such as "model.safetensors" that are
//     published in shards come as those shards and their index.
//   - A name and one file, such as "owner/name/weights.gguf". Only that file is downloaded, and its path is returned.
//
// Downloads show their progress on standard error. They go to the cache of Python's huggingface_hub, and follow its variables
// HF_HOME, HF_HUB_CACHE, HF_ENDPOINT and HF_TOKEN. A model stays at the revision that is in the cache, and what is there needs
// no network. Several processes may fetch at once.
func Fetch(ctx context.Context, model string, files ...string) (string, error) {
	_, err := os.Stat(model)
	if err == nil {
		return model, nil
	}
	parts := hubName.FindStringSubmatch(model)
	if parts == nil {
		return "", fmt.Errorf("the model %q is not a folder, a file or a Hugging Face name such as owner/name: %w", model, err)
	}
	path, err := fetchFromHub(ctx, parts[1], parts[2], files)
	if err != nil {
		return "", fmt.Errorf("the model %q is not on this machine, and cannot be downloaded: %w", model, err)
	}
	return path, nil
}

func fetchFromHub(ctx context.Context, name, onlyFile string, files []string) (string, error) {
	repo, err := openRepository(ctx, name)
	if err != nil {
		return "", err
	}
	if onlyFile != "" {
		return repo.path(onlyFile), repo.download(ctx, onlyFile)
	}
	for _, file := range files {
		err := repo.download(ctx, file)
		if errors.Is(err, errNoSuchFile) && strings.HasSuffix(file, ".safetensors") {
			err = fetchShards(ctx, repo, file+".index.json")
		}
		if err != nil && !errors.Is(err, errNoSuchFile) {
			return "", err
		}
	}
	return repo.path("."), nil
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
