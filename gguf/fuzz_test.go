package gguf_test

import (
	"bytes"
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/gguf"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/tensor"
)

// FuzzParse takes the header apart from the data, so that a header which grows is still padded.
func FuzzParse(f *testing.F) {
	f.Add(start(0, 0), uint8(0))
	f.Add(start(2, 0)+described("a", f32, 0, 2, 3)+described("b", q40, 32, 32, 2), uint8(68))
	f.Add(start(2, 1)+key("general.alignment", uint32Kind, u32(1))+described("a", 99, 0)+described("", 3, 1, 32), uint8(21))
	f.Add(start(0, 2)+key("a", arrayKind, u32(stringKind)+u64(2)+text("x")+text(""))+key("b", arrayKind, nested(3)), uint8(0))
	f.Fuzz(func(t *testing.T, header string, size uint8) {
		whole := fileOf(header, int(size))
		var file *gguf.File
		var err error
		AllocatesAtMost(t, 1<<20+50*len(whole), func() { file, err = gguf.Parse(whole) })
		if err != nil {
			Fails(t, err, accel.ErrInvalid)
			return
		}
		for _, key := range file.Keys() {
			checkValue(t, file.Value(key))
		}
		total := 0
		for _, name := range file.Names() {
			total += checkTensor(t, file, name)
		}
		if total > len(whole) {
			t.Fatalf("a file of %d bytes has tensors of %d", len(whole), total)
		}
	})
}

// checkValue requires some method to read it, and likewise its elements.
func checkValue(t *testing.T, v gguf.Value) {
	elements, err := v.Elements()
	for _, element := range elements {
		checkValue(t, element)
	}
	for _, err := range []error{err, ErrorOf(v.Bool()), ErrorOf(v.Int()), ErrorOf(v.Uint64()), ErrorOf(v.Float()), ErrorOf(v.Text())} {
		if err == nil {
			return
		}
	}
	t.Fatalf("no method reads the %s %s", v.Type(), v)
}

// checkTensor requires it to load as it is described or to be refused, and returns the bytes that it loaded.
func checkTensor(t *testing.T, file *gguf.File, name string) int {
	w, err := file.Load(stream, name)
	if err != nil {
		Fails(t, err, accel.ErrInvalid)
		return 0
	}
	defer w.Free()
	info, _ := file.Info(name)
	same(t, w.Shape(), info.Shape)
	loaded := Must(tensor.ReadBytes(t.Context(), stream, storageOf(w)))
	if !bytes.Equal(loaded, Must(file.Bytes(name))) {
		t.Fatalf("%+v loads with other bytes", info)
	}
	return len(loaded)
}
