package gguf_test

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/accel/accel"
	"github.com/accel/accel/gguf"
	. "github.com/accel/accel/internal/testing/testenv"
)

// The format's numbers for some types of value, and ggml's for some types of tensor.
const (
	uint8Kind, uint32Kind, stringKind, arrayKind, uint64Kind = 0, 4, 8, 9, 10

	f32, q40, i8 = 0, 2, 24
)

func u32(n uint32) string  { return string(binary.LittleEndian.AppendUint32(nil, n)) }
func u64(n uint64) string  { return string(binary.LittleEndian.AppendUint64(nil, n)) }
func text(s string) string { return u64(uint64(len(s))) + s }

func start(tensors, keys uint64) string { return "GGUF" + u32(3) + u64(tensors) + u64(keys) }

func key(name string, kind uint32, value string) string { return text(name) + u32(kind) + value }

// described returns a tensor's part of a header. The dimensions are in the file's order.
func described(name string, stored uint32, offset uint64, dims ...uint64) string {
	description := text(name) + u32(uint32(len(dims)))
	for _, n := range dims {
		description += u64(n)
	}
	return description + u32(stored) + u64(offset)
}

// fileOf returns a header, its padding, and that many bytes, which count from 0.
func fileOf(header string, size int) []byte {
	file := append([]byte(header), make([]byte, -len(header)&31)...)
	for i := range size {
		file = append(file, byte(i))
	}
	return file
}

// nested returns so many arrays, each the only element of the one before.
func nested(depth int) string {
	return strings.Repeat(u32(arrayKind)+u64(1), depth-1) + u32(uint8Kind) + u64(0)
}

func save(t *testing.T, file []byte) string {
	path := filepath.Join(t.TempDir(), "model.gguf")
	OK(t, os.WriteFile(path, file, 0o600))
	return path
}

func TestBadFiles(t *testing.T) {
	one, a := start(1, 0), described("a", f32, 0, 16)
	keyed := func(name string, kind uint32, value string) []byte {
		return []byte(start(0, 1) + key(name, kind, value))
	}
	for _, c := range []struct {
		file []byte
		want string
	}{
		{nil, "cut short: it ends in its header, after 0 bytes"},
		{[]byte("version https://git-lfs.github.com/spec/v1\n"), "Git LFS pointer"},
		{[]byte(text("{}")), "seems to be safetensors"},
		{[]byte("tjgg" + u32(3)), "formats that ggml had before"},
		{[]byte("abcdefghi"), `it starts with "abcdefgh"`},
		{[]byte("GGUF" + u32(1)), "version 1 of GGUF"},
		{[]byte("GGUF" + u32(4)), "version 4 of GGUF"},
		{Must(os.ReadFile("testdata/big-endian.gguf")), "big-endian"},

		{[]byte(start(1<<63, 0)), "9223372036854775808 tensors would take the header past its limit of 100000000 bytes"},
		{[]byte(start(0, 1e7)), "10000000 keys would take the header past its limit"},
		{keyed("k", stringKind, u64(1e8)), `key "k": invalid argument: 100000000 bytes of text would`},
		{keyed("k", arrayKind, u32(uint64Kind)+u64(2e7)), `key "k": invalid argument: 20000000 elements would`},
		{keyed("k", arrayKind, nested(17)), "nested more than 16 deep"},

		{keyed("k", stringKind, u64(9e7)), `key "k": invalid argument: the file is cut short`},
		{keyed("k", arrayKind, u32(stringKind)+u64(1e7)), `key "k": invalid argument: the file is cut short`},
		{[]byte(start(4e6, 7e6)), "cut short"},
		{keyed("k", 13, ""), "its type 13 is not one of the format's"},
		{keyed("k", arrayKind, u32(1<<31)+u64(0)), "its type 2147483648"},
		{[]byte(start(0, 2) + strings.Repeat(key("k", uint8Kind, "1"), 2)), `key "k": invalid argument: the header has it twice`},
		{keyed("general.alignment", uint32Kind, u32(0)), "power of two, not the uint32 0"},
		{keyed("general.alignment", uint32Kind, u32(48)), "power of two, not the uint32 48"},
		{keyed("general.alignment", uint64Kind, u64(32)), "power of two, not the uint64 32"},

		{fileOf(one+a, 63), `tensor "a": invalid argument: the file is cut short: it has 63 of the tensor's 64 bytes`},
		{fileOf(one+described("a", f32, 128, 1), 4), "it has 0 of the tensor's 4 bytes"},
		{fileOf(start(2, 0)+a+a, 128), `tensor "a": invalid argument: the header has it twice`},
		{fileOf(start(2, 0)+described("b", f32, 32, 1)+a, 128), `tensor "b": invalid argument: it starts at byte 32, inside tensor "a"`},
		{fileOf(one+described("a", f32, 4, 1), 32), "offset 4 is not a multiple of the alignment, 32"},
		{fileOf(one+described("a", f32, 1<<63, 1), 32), "past the end of any file"},
		{fileOf(one+described("a", f32, 0, 1<<63, 0), 0), "its dimension of 9223372036854775808"},
		{fileOf(one+described("a", f32, 0, 1<<32, 1<<32), 0), "too many elements"},
		{fileOf(one+described("a", i8, 0, 1<<31, 1<<32), 0), "too many elements"},
		{fileOf(one+described("a", f32, 0, 1, 1, 1, 1, 1, 1, 1, 1, 1), 4), "9 dimensions, and the limit is 8"},
		{fileOf(one+described("a", q40, 0, 16, 2), 32), "the rows of Q4_0[2 16] are not whole blocks of 32"},
		{fileOf(one+described("a", q40, 0), 32), "the rows of Q4_0[] are not whole blocks"},
	} {
		path := save(t, c.file)
		AllocatesAtMost(t, 1<<20, func() { Fails(t, ErrorOf(gguf.Open(path)), accel.ErrInvalid, path, c.want) })
	}
	Fails(t, ErrorOf(gguf.Open("absent")), os.ErrNotExist, "absent")
}

func TestUnusualFilesOpen(t *testing.T) {
	tensors := described("late", i8, 64, 2) + described("scalar", i8, 0) + described("new", 99, 32, 7) + described("empty", q40, 96, 32, 0)
	header := "GGUF" + u32(2) + u64(4) + u64(1) + key("deep", arrayKind, nested(16)) + tensors
	f := Must(gguf.Parse(fileOf(header, 66)))
	same(t, f.Names(), []string{"late", "scalar", "new", "empty"})
	same(t, Must(f.Bytes("late")), []byte{64, 65})
	for name, shape := range map[string][]int{"scalar": {}, "empty": {0, 32}} {
		w := Must(f.Load(stream, name))
		same(t, w.Shape(), shape)
		w.Free()
	}
	Fails(t, ErrorOf(f.Load(stream, "new")), accel.ErrInvalid, `tensor "new"`, "ggml's type 99, which accel lacks")

	vocabulary := Must(gguf.Parse([]byte(start(0, 1) + key("token", stringKind, text("\xff"))))) // with no padding
	Equal(t, Must(vocabulary.Value("token").Text()), "\xff")
}

func TestFileThatIsCutShortIsRefused(t *testing.T) {
	sound := Must(os.ReadFile(pythonFile))
	const padding = 16 // after its last tensor
	OK(t, ErrorOf(gguf.Parse(sound[:len(sound)-padding])))
	rapid.Check(t, func(t *rapid.T) {
		length := rapid.IntRange(0, len(sound)-padding-1).Draw(t, "length")
		Fails(t, ErrorOf(gguf.Parse(sound[:length])), accel.ErrInvalid, "cut short")
	})
}

func TestFileChangedWhileOpen(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a mapped file cannot be truncated")
	}
	old := fileOf(start(1, 1)+key("k", stringKind, text("kept"))+described("a", i8, 0, 1<<16), 1<<16)
	for _, next := range [][]byte{nil, old[:len(old)-1], make([]byte, len(old)), slices.Concat(old, old)} {
		path := save(t, old)
		f := open(t, path)
		OK(t, os.WriteFile(path, next, 0o600))
		for _, err := range []error{ErrorOf(f.Load(stream, "a")), ErrorOf(f.Bytes("a"))} {
			Fails(t, err, accel.ErrInvalid, `"a"`, "while it was open")
		}
		Equal(t, Must(f.Value("k").Text()), "kept")
		OK(t, f.Close())
		Fails(t, ErrorOf(f.Load(stream, "a")), accel.ErrFreed, "closed")
	}
}

func TestOpensAPipe(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a pipe has no path")
	}
	r, w, err := os.Pipe()
	OK(t, err)
	defer func() { OK(t, r.Close()) }()
	Must(w.Write(fileOf(start(1, 0)+described("a", i8, 32, 2), 64)))
	OK(t, w.Close())
	same(t, Must(open(t, "/dev/fd/"+strconv.Itoa(int(r.Fd()))).Bytes("a")), []byte{32, 33})
}
