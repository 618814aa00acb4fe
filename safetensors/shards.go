package safetensors

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/accel/accel/internal/core/apierror"
	"github.com/accel/accel/internal/weightfile"
)

// The names that Hugging Face's libraries give a model's weights, and the index of their shards.
const (
	singleName = "model.safetensors"
	indexName  = "model.safetensors.index.json"
)

// openAny opens a file of tensors, an index, or a folder with one of those.
func openAny(path string) (*File, error) {
	status, err := os.Stat(path)
	if err == nil && status.IsDir() {
		return openFolder(path)
	}
	mayBeIndex := err == nil && status.Mode().IsRegular() && strings.EqualFold(filepath.Ext(path), ".json")
	f, err := openSingle(path) // which may have any name
	if err != nil && mayBeIndex {
		return openSharded(path)
	}
	return f, err
}

// openFolder prefers a single file, as transformers does.
func openFolder(folder string) (*File, error) {
	// Join would drop a ".." that follows a symbolic link, and so name another folder.
	prefix := strings.TrimSuffix(folder, string(filepath.Separator)) + string(filepath.Separator)
	if isPresent(prefix + singleName) {
		return openSingle(prefix + singleName)
	}
	if isPresent(prefix + indexName) {
		return openSharded(prefix + indexName)
	}
	return nil, fmt.Errorf("%s: %w: the folder has neither %s nor %s; name the file to open", folder, fs.ErrNotExist, singleName, indexName)
}

// isPresent counts a link that leads nowhere, so that opening it names it.
func isPresent(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

func openSharded(indexPath string) (*File, error) {
	f := &File{path: indexPath, byName: map[string]*entry{}}
	if err := f.addShards(); err != nil {
		return nil, weightfile.In(indexPath, errors.Join(err, f.Close()))
	}
	return f, nil
}

// addShards opens those of the index at f.path, and requires each tensor to be where that says.
func (f *File) addShards() error {
	shardOf, err := readIndex(f.path)
	if err != nil {
		return err
	}
	folder, _ := filepath.Split(f.path)
	for _, path := range slices.Compact(slices.Sorted(maps.Values(shardOf))) {
		if err := f.addShard(folder + path); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(shardOf)) {
		switch e, path := f.byName[name], shardOf[name]; {
		case e == nil:
			return weightfile.About(name, apierror.Invalid("the index puts it in %s, but no shard has it", path))
		case e.shard.path != folder+path:
			return weightfile.About(name, apierror.Invalid("the index puts it in %s, but it is in %s", path, e.shard.path))
		}
	}
	return nil
}

func (f *File) addShard(path string) error {
	switch status, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("a shard is missing: %w", err)
	case err == nil && !status.Mode().IsRegular(): // opening a pipe might wait for ever
		return apierror.Invalid("the shard %s is not a regular file", path)
	}
	s, err := openShard(path)
	if err != nil {
		return err
	}
	return f.add(s)
}

// add takes over a shard. Where the metadata of two differ, that of the first is kept.
func (f *File) add(s *shard) error {
	f.shards = append(f.shards, s)
	for _, e := range s.entries {
		if other := f.byName[e.Name]; other != nil {
			return weightfile.About(e.Name, apierror.Invalid("it is in both %s and %s", other.shard.path, s.path))
		}
		e.shard = s
		f.byName[e.Name] = e
	}
	f.entries = append(f.entries, s.entries...)
	if f.metadata == nil && s.metadata != nil {
		f.metadata = map[string]string{}
	}
	for key, value := range s.metadata {
		if _, kept := f.metadata[key]; !kept {
			f.metadata[key] = value
		}
	}
	return nil
}
