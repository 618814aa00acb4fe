package safetensors_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/safetensors"
	"github.com/accel/accel/tensor"
)

func TestMain(m *testing.M) {
	SeedProperties()
	m.Run()
}

var stream = Must(accel.OpenDevice("cpu")).DefaultStream()

type tensors = map[string]*tensor.Tensor

func allocations() int64 { return stream.Device().MemoryStats().Allocation.All.Current }

func open(t *testing.T, path string) *safetensors.File {
	t.Helper()
	f, err := safetensors.Open(path)
	OK(t, err)
	t.Cleanup(func() { OK(t, f.Close()) })
	return f
}

func encode(t *testing.T, c safetensors.Contents) []byte {
	var file bytes.Buffer
	OK(t, safetensors.Write(t.Context(), stream, &file, c))
	return file.Bytes()
}

// fileOf returns a header followed by that many bytes, which count from 0.
func fileOf(header string, size int) []byte {
	file := append(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header...)
	for i := range size {
		file = append(file, byte(i))
	}
	return file
}

func TestRoundTrip(t *testing.T) {
	const large = 1<<20 + 3 // more than one chunk
	OK(t, tensor.Do(stream, func(s *tensor.Scope) {
		grid := s.Arange(dtype.F32, 0, 1, 6).Reshape(2, 3)
		pinned := Must(tensor.Pin(t.Context(), stream, grid))
		defer pinned.Free()
		c := safetensors.Contents{
			Tensors:  tensors{"turned": grid.T(), "one": grid.Select(0, 1).Select(0, 2), "pinned": pinned, "large": s.Arange(dtype.I32, 0, 1, large)},
			Bytes:    map[string][]byte{"state": {1, 2, 255}, "none": nil},
			Metadata: map[string]string{"epoch": "3"},
		}
		path := filepath.Join(t.TempDir(), "model.safetensors")
		OK(t, safetensors.WriteFile(t.Context(), stream, path, c))

		f := open(t, path)
		if !slices.Equal(f.Names(), []string{"large", "one", "pinned", "turned", "none", "state"}) || f.Metadata()["epoch"] != "3" {
			t.Errorf("the names are %q and the metadata %q", f.Names(), f.Metadata())
		}
		for name, x := range c.Tensors {
			loaded := Must(f.Tensor(stream, name))
			defer loaded.Free()
			if !slices.Equal(loaded.Shape(), x.Shape()) || !bytes.Equal(Must(tensor.ReadBytes(t.Context(), stream, loaded)), Must(tensor.ReadBytes(t.Context(), stream, x))) {
				t.Errorf("%s came back as %s with other values", name, loaded)
			}
		}
		if got := Must(f.Bytes("state")); !bytes.Equal(got, c.Bytes["state"]) {
			t.Errorf("the bytes came back as %v", got)
		}

		into := s.Zeros(dtype.F32, 2, 3)
		OK(t, f.ReadInto(stream, "turned", into.T()))
		if got := Must(tensor.Read[float32](t.Context(), stream, into)); !slices.Equal(got, []float32{0, 1, 2, 3, 4, 5}) {
			t.Errorf("reading into a view gave %v", got)
		}
		Fails(t, f.ReadInto(stream, "turned", into), accel.ErrInvalid, path, `"turned"`, "F32[3 2]", "f32[2 3]")
		Fails(t, ErrorOf(f.Tensor(stream, "absent")), accel.ErrInvalid, `no tensor "absent"`)
		OK(t, f.Close())
		Fails(t, ErrorOf(f.Tensor(stream, "one")), accel.ErrFreed, "closed")
	}))
}

func TestTypesThatAccelLacks(t *testing.T) {
	const rows = 1<<19 + 1
	n := strconv.Itoa(2*rows + 136)
	f := Must(safetensors.Parse(fileOf(`{"nan":{"dtype":"F8_E4M3","shape":[128],"data_offsets":[0,128]},
		"wide":{"dtype":"C64","shape":[1],"data_offsets":[128,136]},
		"narrow":{"dtype":"I8","shape":[`+strconv.Itoa(rows)+`,2],"data_offsets":[136,`+n+`]}}`, 2*rows+136)))
	before := allocations()
	Fails(t, ErrorOf(f.Tensors(stream)), accel.ErrInvalid, `"wide"`, "C64", "File.Bytes")
	if info, _ := f.Info("wide"); allocations() != before || info.DType != 0 || Must(f.Bytes("wide"))[7] != 135 {
		t.Errorf("%d tensors were left, and the C64 is %+v", allocations()-before, info)
	}
	OK(t, tensor.Do(stream, func(s *tensor.Scope) {
		narrow, nan := s.Empty(dtype.I32, 2, rows).T(), s.Empty(dtype.F16, 128)
		OK(t, f.ReadInto(stream, "narrow", narrow))
		for i, got := range Must(tensor.Read[int32](t.Context(), stream, narrow)) {
			if got != int32(int8(136+i)) {
				t.Fatalf("element %d is %d", i, got)
			}
		}
		OK(t, f.ReadInto(stream, "nan", nan))
		if got := Must(tensor.Read[dtype.Float16](t.Context(), stream, nan)); got[126].Float32() != 448 || !math.IsNaN(float64(got[127].Float32())) {
			t.Errorf("the last two values of F8_E4M3 are %v", got[126:])
		}
	}))
}

func TestSizedIntegersAreSavedAndLoadAsStoredOrWidened(t *testing.T) {
	widened := map[dtype.DType]dtype.DType{dtype.I8: dtype.I32, dtype.I16: dtype.I32, dtype.U16: dtype.I32, dtype.U32: dtype.I64, dtype.U64: dtype.U64}
	data := bytes.Repeat([]byte{0x81, 0xfe, 3}, 8)
	for element, wide := range widened {
		x := Must(tensor.FromBytes(stream, element, data))
		f := Must(safetensors.Parse(encode(t, safetensors.Contents{Tensors: tensors{"x": x}})))
		stored, usual := Must(f.TensorAs(stream, "x", safetensors.AsStored)), Must(f.Tensor(stream, "x"))
		Near(t, []dtype.DType{stored.DType(), usual.DType()}, []dtype.DType{element, wide}, 0, 0, "the types")
		Near(t, Must(tensor.ReadBytes(t.Context(), stream, stored)), data, 0, 0, "the bytes")
		OK(t, tensor.Do(stream, func(s *tensor.Scope) {
			Near(t, Must(tensor.ReadBytes(t.Context(), stream, usual)), Must(tensor.ReadBytes(t.Context(), stream, s.Cast(x, wide))), 0, 0, "the widened bytes")
			into := s.Zeros(element, x.Len())
			OK(t, f.ReadInto(stream, "x", into))
			Near(t, Must(tensor.ReadBytes(t.Context(), stream, into)), data, 0, 0, "the bytes read into a tensor")
		}))
		x.Free()
		stored.Free()
		usual.Free()
	}
}

func TestTensorAsCasts(t *testing.T) {
	const length = 1<<20 + 3 // more than one chunk
	f := Must(safetensors.Parse(fileOf(`{"tiny":{"dtype":"F8_E4M3","shape":[2],"data_offsets":[0,2]},
		"bytes":{"dtype":"U8","shape":[`+strconv.Itoa(length)+`],"data_offsets":[2,`+strconv.Itoa(length+2)+`]}}`, length+2)))
	before := allocations()
	floats, tiny := Must(f.TensorAs(stream, "bytes", dtype.F32)), Must(f.TensorAs(stream, "tiny", dtype.F64))
	for i, got := range Must(tensor.Read[float32](t.Context(), stream, floats)) {
		if got != float32(byte(i+2)) {
			t.Fatalf("element %d is %v", i, got)
		}
	}
	Near(t, Must(tensor.Read[float64](t.Context(), stream, tiny)), []float64{0, 0x1p-9}, 0, 0, "the 8-bit floats")
	floats.Free()
	tiny.Free()
	Fails(t, ErrorOf(f.TensorAs(stream, "tiny", safetensors.AsStored)), accel.ErrInvalid, `"tiny"`, "F8_E4M3", "ask for f16")
	Fails(t, ErrorOf(f.TensorAs(stream, "tiny", 99)), accel.ErrInvalid, "dtype(99)")
	Equal(t, allocations(), before, "the allocations")
}

func TestBadFiles(t *testing.T) {
	a := func(fields string) string { return `{"a":{` + fields + `}}` }
	const first = `"a":{"dtype":"U8","shape":[4],"data_offsets":[0,4]}`
	for want, file := range map[string][]byte{
		"the size of the header needs 8 bytes, and has 0": nil,
		"the header needs 53 bytes, and has 12":           fileOf("{"+first+"}", 4)[:20],
		"Git LFS pointer":                                 []byte("version https://git-lfs.github.com/spec/v1\n"),
		"zip archive":                                     []byte("PK\x03\x04\x00\x00\x08\x08"),
		"the limit is 100000000":                          bytes.Repeat([]byte{0xff}, 16),
		"not UTF-8":                                       fileOf("{\"\xff\":1}", 0),
		"not JSON":                                        fileOf("{"+first+"}x", 4),
		"not a JSON object":                               fileOf("[]", 0),
		"values are strings":                              fileOf(`{"__metadata__":{"epoch":3}}`, 0),
		"names no tensor":                                 fileOf("{}", 1),

		`"a": invalid argument: the header has it twice`:         fileOf("{"+first+","+first+"}", 4),
		`"a": invalid argument: the file is cut short: it has 3`: fileOf("{"+first+"}", 3),
		`"a": invalid argument: it is the last`:                  fileOf("{"+first+"}", 5),
		`"b": invalid argument: it starts at byte 3, inside`:     fileOf("{"+first+`,"b":{"dtype":"U8","shape":[2],"data_offsets":[3,5]}}`, 5),
		`"b": invalid argument: the 2 bytes before it`:           fileOf("{"+first+`,"b":{"dtype":"U8","shape":[2],"data_offsets":[6,8]}}`, 8),
		`"a": invalid argument: its entry cannot have`:           fileOf(`{"a":3}`, 0),

		`its dtype "f32"`: fileOf(a(`"dtype":"f32","shape":[1],"data_offsets":[0,4]`), 4),
		"it has no shape": fileOf(a(`"dtype":"F32","data_offsets":[0,4]`), 4),
		"its shape cannot have the JSON number 1.5": fileOf(a(`"dtype":"F32","shape":[1.5],"data_offsets":[0,4]`), 4),
		"negative dimension":                        fileOf(a(`"dtype":"F32","shape":[-1,-1],"data_offsets":[0,4]`), 4),
		"too many elements":                         fileOf(a(`"dtype":"F32","shape":[4294967296,4294967296],"data_offsets":[0,0]`), 0),
		"[4 0] are not a start and an end":          fileOf(a(`"dtype":"F32","shape":[1],"data_offsets":[4,0]`), 4),
		"F32[2] has 8 bytes":                        fileOf(a(`"dtype":"F32","shape":[2],"data_offsets":[0,4]`), 4),
		"not a whole number of bytes":               fileOf(a(`"dtype":"F4","shape":[3],"data_offsets":[0,2]`), 2),
	} {
		path := filepath.Join(t.TempDir(), "bad")
		OK(t, os.WriteFile(path, file, 0o600))
		Fails(t, ErrorOf(safetensors.Open(path)), accel.ErrInvalid, path, want)
	}
	Fails(t, ErrorOf(safetensors.Open("absent")), os.ErrNotExist, "absent")
	flags := Must(safetensors.Parse(fileOf(a(`"dtype":"BOOL","shape":[3],"data_offsets":[0,3]`), 3)))
	Fails(t, ErrorOf(flags.Tensor(stream, "a")), accel.ErrInvalid, `"a"`, "byte 2 is 2")
}

func TestDamageIsAnErrorOrHarmless(t *testing.T) {
	sound := Must(os.ReadFile("testdata/python.safetensors"))
	rapid.Check(t, func(t *rapid.T) {
		Fails(t, ErrorOf(safetensors.Parse(sound[:rapid.IntRange(0, len(sound)-1).Draw(t, "length")])), accel.ErrInvalid, "cut short")
		damaged, before := slices.Clone(sound), allocations()
		damaged[rapid.IntRange(0, len(sound)-1).Draw(t, "at")] = rapid.SampledFrom([]byte("\x00\xff019-,\"")).Draw(t, "byte")
		f, err := safetensors.Parse(damaged)
		if err == nil {
			var all tensors
			all, err = f.Tensors(stream)
			for _, x := range all {
				x.Free()
			}
		}
		if err != nil {
			Fails(t, err, accel.ErrInvalid)
		}
		if allocations() != before {
			t.Fatalf("%d tensors were left", allocations()-before)
		}
	})
}

func TestFileChangedWhileOpen(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a mapped file cannot be truncated or replaced")
	}
	holding := func(value byte) safetensors.Contents {
		return safetensors.Contents{Bytes: map[string][]byte{"a": bytes.Repeat([]byte{value}, 1<<16)}}
	}
	path, old := filepath.Join(t.TempDir(), "model"), encode(t, holding(1))
	dst := Must(tensor.FromSlice(stream, make([]uint8, 1<<16)))
	defer dst.Free()
	for _, next := range [][]byte{old[:100], old[:len(old)-1], encode(t, holding(2)), slices.Concat(old, old)} {
		OK(t, os.WriteFile(path, old, 0o600))
		f, before := open(t, path), allocations()
		OK(t, os.WriteFile(path, next, 0o600))
		for _, err := range []error{ErrorOf(f.Tensors(stream)), ErrorOf(f.Bytes("a")), f.ReadInto(stream, "a", dst)} {
			Fails(t, err, accel.ErrInvalid, `"a"`, "while it was open")
		}
		if first := Must(tensor.Read[uint8](t.Context(), stream, dst))[0]; allocations() != before || first != 0 {
			t.Errorf("%d tensors were left, and the destination starts with %d", allocations()-before, first)
		}
	}

	OK(t, os.WriteFile(path, old, 0o600))
	f := open(t, path)
	OK(t, safetensors.WriteFile(t.Context(), stream, path, holding(2)))
	if got := Must(f.Bytes("a"))[0]; got != 1 {
		t.Errorf("a file that was replaced reads as %d", got)
	}
}

func TestEightBitFloats(t *testing.T) {
	nan := math.NaN()
	for stored, values := range map[string]map[byte]float64{
		"F8_E8M0":     {0: 0x1p-127, 1: 0x1p-126, 127: 1, 254: 0x1p127, 255: nan},
		"F8_E4M3FNUZ": {0: 0, 1: 0x1p-10, 8: 0x1p-7, 0x40: 1, 0x7f: 240, 0x80: nan, 0xff: -240},
		"F8_E5M2FNUZ": {0: 0, 1: 0x1p-17, 4: 0x1p-15, 0x40: 1, 0x7c: 32768, 0x80: nan, 0xff: -57344},
	} {
		f := Must(safetensors.Parse(fileOf(`{"a":{"dtype":"`+stored+`","shape":[256],"data_offsets":[0,256]}}`, 256)))
		x := Must(f.Tensor(stream, "a"))
		OK(t, tensor.Do(stream, func(s *tensor.Scope) {
			all := Must(tensor.Read[float32](t.Context(), stream, s.Cast(x, dtype.F32)))
			for b, want := range values {
				if got := float64(all[b]); got != want && (!math.IsNaN(got) || !math.IsNaN(want)) {
					t.Errorf("%#x in %s is %g, not %g", b, stored, got, want)
				}
			}
		}))
		x.Free()
	}
}

func TestErrorsAboutLongHeadersAreShort(t *testing.T) {
	ones, digits := strings.Repeat("1,", 5000), strings.Repeat("1", 5000)
	for _, fields := range []string{
		`"dtype":"U8","shape":[` + ones + `1],"data_offsets":[0,1]`,
		`"dtype":"U8","shape":[` + ones + `2],"data_offsets":[0,1]`,
		`"dtype":"U8","shape":[` + ones + `-1],"data_offsets":[0,1]`,
		`"dtype":"U8","shape":[1],"data_offsets":[` + ones + `1]`,
		`"dtype":"U8","shape":[` + digits + `],"data_offsets":[0,1]`,
		`"dtype":"` + digits + `","shape":[1],"data_offsets":[0,1]`,
	} {
		f, err := safetensors.Parse(fileOf(`{"`+digits+`":{`+fields+`}}`, 1))
		if err == nil {
			_, err = f.Tensors(stream)
		}
		Fails(t, err, accel.ErrInvalid)
		if len(err.Error()) > 600 {
			t.Errorf("an error has %d bytes: %.600s", len(err.Error()), err)
		}
	}
}

func TestOpensAPipe(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a pipe has no path")
	}
	r, w, err := os.Pipe()
	OK(t, err)
	defer func() { OK(t, r.Close()) }()
	Must(w.Write(encode(t, safetensors.Contents{Bytes: map[string][]byte{"a": {7, 8}}})))
	OK(t, w.Close())
	if got := Must(open(t, "/dev/fd/"+strconv.Itoa(int(r.Fd()))).Bytes("a")); !bytes.Equal(got, []byte{7, 8}) {
		t.Errorf("read %v", got)
	}
}

func TestFailedWriteLeavesTheOldFile(t *testing.T) {
	folder := t.TempDir()
	path := filepath.Join(folder, "model")
	OK(t, os.WriteFile(path, []byte("old"), 0o600))
	s := Must(stream.Device().NewStream(accel.StreamOptions{}))
	defer s.Close()
	OK(t, tensor.Do(s, func(scope *tensor.Scope) {
		x, freed := scope.Zeros(dtype.I32, 4), scope.Zeros(dtype.I32, 4)
		scope.Free(freed)
		write := func(ctx context.Context, c safetensors.Contents) error { return safetensors.WriteFile(ctx, s, path, c) }
		Fails(t, write(t.Context(), safetensors.Contents{Tensors: tensors{"a": x, "b": scope.Div(x, x)}}), accel.ErrFault, `"b"`)
		Fails(t, write(t.Context(), safetensors.Contents{Tensors: tensors{"a": freed}}), accel.ErrFreed, `"a"`)
		Fails(t, write(t.Context(), safetensors.Contents{Tensors: tensors{"a": nil}}), accel.ErrInvalid, `"a"`, "nil")
		Fails(t, write(t.Context(), safetensors.Contents{Tensors: tensors{"__metadata__": x}}), accel.ErrInvalid, "a name must be")
		Fails(t, write(t.Context(), safetensors.Contents{Tensors: tensors{"a": x}, Bytes: map[string][]byte{"a": nil}}), accel.ErrInvalid, "both")
		Fails(t, write(t.Context(), safetensors.Contents{Metadata: map[string]string{"state": "\xff"}}), accel.ErrInvalid, `"state"`, "UTF-8")
	}))
	if string(Must(os.ReadFile(path))) != "old" || len(Must(os.ReadDir(folder))) != 1 {
		t.Error("the old file was changed, or another was left beside it")
	}
}

func TestMapCopiesOnlyWhatItWidens(t *testing.T) {
	path := filepath.Join(t.TempDir(), "model")
	header := `{"bytes":{"dtype":"I8","shape":[2,65536],"data_offsets":[0,131072]},
		"floats":{"dtype":"F8_E5M2","shape":[65536],"data_offsets":[131072,196608]},
		"complex":{"dtype":"C64","shape":[8192],"data_offsets":[196608,262144]}}`
	OK(t, os.WriteFile(path, fileOf(header+strings.Repeat(" ", -len(header)&7), 262144), 0o600))
	f, before := open(t, path), allocations()
	mapped, widened := Must(f.Map(stream, "bytes")), Must(f.Map(stream, "floats"))
	defer mapped.Free()
	defer widened.Free()
	Equal(t, allocations(), before+1, "the allocations")
	Equal(t, mapped.String()+", "+widened.String(), "i8[2 65536] on cpu:0, f16[65536] on cpu:0")
	Near(t, Must(tensor.ReadBytes(t.Context(), stream, mapped)), Must(f.Bytes("bytes")), 0, 0, "the mapped bytes")
	Fails(t, ErrorOf(f.Map(stream, "complex")), accel.ErrInvalid, `"complex"`, "File.Bytes")
}
