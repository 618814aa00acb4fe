package safetensors_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/accel/accel/internal/core/layout"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/safetensors"
	"github.com/accel/accel/tensor"
)

var update = flag.Bool("update", false, "rewrite testdata/accel.safetensors")

// digest is a file as testdata/reference.py describes it.
type digest struct {
	Metadata map[string]string
	Tensors  map[string]string
}

func pythonDigests(t *testing.T) (files map[string]digest) {
	OK(t, json.Unmarshal(Must(os.ReadFile("testdata/digests.json")), &files))
	return files
}

func contentsOf(t *testing.T, path string) safetensors.Contents {
	f := open(t, path)
	all, err := f.Tensors(stream)
	OK(t, err)
	for _, x := range all {
		t.Cleanup(x.Free)
	}
	return safetensors.Contents{Tensors: all, Metadata: f.Metadata()}
}

func requireSameAsPython(t *testing.T, path string) {
	c := contentsOf(t, path)
	got := digest{c.Metadata, map[string]string{}}
	for name, x := range c.Tensors {
		sum := sha256.Sum256(Must(tensor.ReadBytes(t.Context(), stream, x)))
		got.Tensors[name] = fmt.Sprintf("%s%s %x", x.DType(), layout.Format(x.Shape()), sum[:8])
	}
	if diff := cmp.Diff(pythonDigests(t)[filepath.Base(path)], got); diff != "" {
		t.Errorf("%s (-Python +ours):\n%s", path, diff)
	}
}

func TestReadsEveryTypeAsPythonDoes(t *testing.T) {
	requireSameAsPython(t, "testdata/python.safetensors")
}

func TestReadsPublishedWeightsAsPythonDoes(t *testing.T) {
	for _, name := range []string{"csm_voices", "jfk-codes", "silero_vad_16k"} {
		requireSameAsPython(t, Shared(t, "data/weights/"+name+".safetensors"))
	}
}

func TestPythonReadsOurs(t *testing.T) {
	const ours = "testdata/accel.safetensors"
	c := contentsOf(t, "testdata/python.safetensors")
	if *update {
		OK(t, safetensors.WriteFile(t.Context(), stream, ours, c))
		return
	}
	if !bytes.Equal(encode(t, c), Must(os.ReadFile(ours))) {
		t.Errorf("Write no longer gives the bytes of %s, which Python read; see testdata/reference.py", ours)
	}
	files := pythonDigests(t)
	if diff := cmp.Diff(files["python.safetensors"], files["accel.safetensors"]); diff != "" {
		t.Errorf("Python read other values from our copy of its file:\n%s", diff)
	}
}
