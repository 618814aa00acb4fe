package safetensors_test

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/accel/accel"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/safetensors"
)

const (
	indexName  = "model.safetensors.index.json"
	soundIndex = `{"metadata": {"total_size": 3}, "weight_map": {"c": "two", "a": "one", "b": "./one"}}`
)

// writeShard writes tensors whose bytes are their names.
func writeShard(t *testing.T, path string, names ...string) {
	c := safetensors.Contents{Bytes: map[string][]byte{}, Metadata: map[string]string{"from": filepath.Base(path)}}
	for _, name := range names {
		c.Bytes[name] = []byte(name)
		c.Metadata[name] = "stored"
	}
	OK(t, os.MkdirAll(filepath.Dir(path), 0o700))
	OK(t, os.WriteFile(path, encode(t, c), 0o600))
}

// shardedModel returns a folder with an index and the shards of [soundIndex]. Beside the folder is a third, "outside".
func shardedModel(t *testing.T, index string) string {
	folder := filepath.Join(t.TempDir(), "model")
	writeShard(t, filepath.Join(folder, "one"), "a", "b")
	writeShard(t, filepath.Join(folder, "two"), "c", "unlisted")
	writeShard(t, filepath.Join(folder, "..", "outside"), "a")
	OK(t, os.WriteFile(filepath.Join(folder, indexName), []byte(index), 0o600))
	return folder
}

func requireTensors(t *testing.T, f *safetensors.File, names ...string) {
	t.Helper()
	if !slices.Equal(f.Names(), names) {
		t.Fatalf("the names are %q", f.Names())
	}
	for _, name := range names {
		Equal(t, string(Must(f.Bytes(name))), name)
	}
}

func TestShardsOpenAsOne(t *testing.T) {
	for _, index := range []string{soundIndex, "\uFEFF" + strings.ReplaceAll(soundIndex, " ", "\r\n\t")} {
		folder := shardedModel(t, index)
		t.Chdir(folder)
		for _, path := range []string{folder, folder + "/", ".", indexName, filepath.Join(folder, indexName)} {
			f := open(t, path)
			requireTensors(t, f, "a", "b", "c", "unlisted")
			if want := map[string]string{"from": "one", "a": "stored", "b": "stored", "c": "stored", "unlisted": "stored"}; !maps.Equal(f.Metadata(), want) {
				t.Errorf("the metadata is %q", f.Metadata())
			}
			Fails(t, ErrorOf(f.Bytes("d")), accel.ErrInvalid, indexName, `no tensor "d"`)
			Fails(t, ErrorOf(f.TensorAs(stream, "c", 99)), accel.ErrInvalid, `two: tensor "c"`)
		}
	}
}

func TestFolderWithOneFile(t *testing.T) {
	Fails(t, ErrorOf(safetensors.Open(t.TempDir())), fs.ErrNotExist, "neither model.safetensors nor "+indexName)
	folder := shardedModel(t, soundIndex)
	for _, name := range []string{"model.safetensors", "tensors.json"} {
		writeShard(t, filepath.Join(folder, name), "whole")
	}
	requireTensors(t, open(t, folder), "whole")
	requireTensors(t, open(t, filepath.Join(folder, "tensors.json")), "whole")
}

func TestSnapshotInHuggingFacesCache(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a symbolic link needs a privilege")
	}
	blobs := shardedModel(t, soundIndex)
	snapshot := filepath.Join(blobs, "..", "snapshots", "main")
	OK(t, os.MkdirAll(snapshot, 0o700))
	for _, name := range []string{"one", "two", indexName} {
		OK(t, os.Symlink("../../model/"+name, filepath.Join(snapshot, name)))
	}
	requireTensors(t, open(t, snapshot), "a", "b", "c", "unlisted")

	OK(t, os.Remove(filepath.Join(blobs, "two")))
	Fails(t, ErrorOf(safetensors.Open(snapshot)), fs.ErrNotExist, "a shard is missing", filepath.Join(snapshot, "two"))
}

func TestBadIndexes(t *testing.T) {
	mapping := func(members string) string { return `{"weight_map": {` + members + `}}` }
	for _, c := range []struct{ index, want string }{
		{"", "the index is not JSON"},
		{soundIndex[:40], "the index is not JSON"},
		{"\xff\xfe{\x00}\x00", "the index is not UTF-8"},
		{"[]", "the index is not a JSON object"},
		{`{"hidden_size": 576}`, "it has no weight_map"},
		{`{"weight_map": ["one"]}`, "its weight_map is not a JSON object"},
		{mapping(`"a": 1`), `tensor "a": invalid argument: the name of its shard is not a string`},
		{mapping(`"a": ""`), `its shard "" is not a path within`},
		{mapping(`"a": "../outside"`), `tensor "a": invalid argument: its shard "../outside" is not a path within the index's folder`},
		{mapping(`"a": "below/../../outside"`), "is not a path within"},
		{mapping(`"a": "/outside"`), "is not a path within"},
		{mapping(`"a": "below"`), "below is not a regular file"},
		{mapping(`"a": "` + indexName + `"`), "this is not safetensors"},
		{mapping(`"a": "one", "a": "two"`), `tensor "a": invalid argument: the index puts it in both "one" and "two"`},
		{mapping(`"a": "one", "d": "two"`), `tensor "d": invalid argument: the index puts it in two, but no shard has it`},
		{mapping(`"a": "two", "b": "one"`), `tensor "a": invalid argument: the index puts it in two, but it is in `},
		{mapping(`"a": "one", "b": "below/again"`), `tensor "b": invalid argument: it is in both `},
	} {
		folder := shardedModel(t, c.index)
		writeShard(t, filepath.Join(folder, "below", "again"), "b")
		Fails(t, ErrorOf(safetensors.Open(folder)), accel.ErrInvalid, indexName, c.want)
	}

	folder := shardedModel(t, soundIndex)
	OK(t, os.Truncate(filepath.Join(folder, indexName), 100_000_001))
	AllocatesAtMost(t, 1<<20, func() {
		Fails(t, ErrorOf(safetensors.Open(folder)), accel.ErrInvalid, "100000001 bytes, and the limit is 100000000")
	})
}
