package safetensors_test

import (
	"bytes"
	"maps"
	"slices"
	"testing"

	"github.com/accel/accel"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/safetensors"
)

// FuzzParse takes the header apart from the data, so that its length stays right; cut then shortens the file.
func FuzzParse(f *testing.F) {
	f.Add(`{}`, uint8(0), uint8(0))
	f.Add(`{"a":{"dtype":"F32","shape":[2,1],"data_offsets":[0,8]},"__metadata__":{"k":"v"}}  `, uint8(8), uint8(0))
	f.Add(`{"b":{"dtype":"I8","shape":[3],"data_offsets":[1,4]},"\u00e9":{"dtype":"BOOL","shape":[],"data_offsets":[0,1]}}`, uint8(4), uint8(0))
	f.Add(`{"a":{"dtype":"F8_E4M3","shape":[0,99999999999],"data_offsets":[0,0]},"":{"dtype":"F4","shape":[2],"data_offsets":[0,1]}}`, uint8(1), uint8(0))
	f.Add(`{"a":{"dtype":"U16","shape":[1,1,1,1,1,1,1,1,2],"data_offsets":[0,4]},"__metadata__":null}`, uint8(4), uint8(1))
	f.Fuzz(func(t *testing.T, header string, size, cut uint8) {
		whole := fileOf(header, int(size))
		whole = whole[:max(len(whole)-int(cut), 0)]
		var file *safetensors.File
		var err error
		AllocatesAtMost(t, 4<<20+200*len(whole), func() { file, err = safetensors.Parse(whole) })
		if err != nil {
			Fails(t, err, accel.ErrInvalid)
			return
		}
		var data []byte
		for _, name := range file.Names() {
			data = append(data, Must(file.Bytes(name))...)
		}
		if !bytes.Equal(data, whole[8+len(header):]) {
			t.Fatalf("the tensors are %x, and the data is %x", data, whole[8+len(header):])
		}
		checkRewriting(t, file)
	})
}

// checkRewriting loads a file's tensors, and requires them to survive being written.
func checkRewriting(t *testing.T, file *safetensors.File) {
	before := allocations()
	loaded, err := file.Tensors(stream)
	if err != nil {
		Fails(t, err, accel.ErrInvalid)
		if allocations() != before {
			t.Fatalf("tensors are left after %v", err)
		}
		return
	}
	again := Must(safetensors.Parse(encode(t, safetensors.Contents{Tensors: loaded, Metadata: file.Metadata()})))
	if len(again.Names()) != len(file.Names()) || !maps.Equal(again.Metadata(), file.Metadata()) {
		t.Fatalf("%q with %q became %q with %q", file.Names(), file.Metadata(), again.Names(), again.Metadata())
	}
	for name, x := range loaded {
		was, _ := file.Info(name)
		is, _ := again.Info(name)
		if is.DType != was.DType || !slices.Equal(is.Shape, was.Shape) || is.Stored == was.Stored && !bytes.Equal(Must(again.Bytes(name)), Must(file.Bytes(name))) {
			t.Fatalf("%+v became %+v, or its bytes changed", was, is)
		}
		x.Free()
	}
}
