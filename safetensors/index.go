package safetensors

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"path/filepath"

	"github.com/accel/accel/internal/core/apierror"
	"github.com/accel/accel/internal/weightfile"
)

const (
	maxIndexSize = 100_000_000
	weightMapKey = "weight_map"
)

// index gives each tensor of a sharded model the path of its shard, which is clean and lies within the index's folder.
type index map[string]string

func readIndex(path string) (index, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // nothing was written
	status, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if status.Size() > maxIndexSize {
		return nil, apierror.Invalid("the index has %d bytes, and the limit is %d", status.Size(), maxIndexSize)
	}
	text, err := io.ReadAll(io.LimitReader(file, maxIndexSize))
	if err != nil {
		return nil, err
	}
	return parseIndex(text)
}

func parseIndex(text []byte) (index, error) {
	text = bytes.TrimPrefix(text, []byte("\uFEFF"))
	if err := checkJSON("the index", text); err != nil {
		return nil, err
	}
	shardOf := index{}
	err := eachMember("the index", json.NewDecoder(bytes.NewReader(text)), func(key string, value *json.Decoder) error {
		if key == weightMapKey {
			return eachMember("its "+weightMapKey, value, shardOf.add)
		}
		return value.Decode(new(json.RawMessage))
	})
	if err == nil && len(shardOf) == 0 {
		err = apierror.Invalid("this is not the index of a sharded model: it has no %s that names a tensor", weightMapKey)
	}
	return shardOf, err
}

func (shardOf index) add(name string, value *json.Decoder) error {
	var path string
	if value.Decode(&path) != nil {
		return weightfile.About(name, apierror.Invalid("the name of its shard is not a string"))
	}
	if !filepath.IsLocal(path) {
		return weightfile.About(name, apierror.Invalid("its shard %.200q is not a path within the index's folder", path))
	}
	path = filepath.Clean(path)
	if other, twice := shardOf[name]; twice && other != path {
		return weightfile.About(name, apierror.Invalid("the index puts it in both %.200q and %.200q", other, path))
	}
	shardOf[name] = path
	return nil
}
