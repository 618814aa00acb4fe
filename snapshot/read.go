package snapshot

import (
	"bufio"
	"bytes"
	"compress/flate"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/accel/accel/internal/memtools/pickle"
)

// ReadFile reads the snapshot in a file, as [Read] does.
func ReadFile(name string) (*Snapshot, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	s, err := Read(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return s, nil
}

// Read reads a snapshot saved by accel, PyTorch or a vendor's port of it: a pickle of protocol 2
// to 5, plain or gzipped, in any layout that PyTorch has used. Unknown keys are ignored. The
// result lists the devices that the file says anything about.
//
// It is safe on files from anywhere: a pickle that imports or calls something is refused. So is
// one of over 32 GiB, 100 million events and blocks, 100 levels of nesting, or 64 MiB in a string.
// Time and memory are linear in the pickle's length, however it shares objects. One that needs more
// memory than the system will map, as under ulimit -v, is an error too.
func Read(r io.Reader) (*Snapshot, error) {
	if err := checkFile(r); err != nil {
		return nil, err
	}
	in := bufio.NewReader(r)
	var unzipped *gzip.Reader
	if magic, _ := in.Peek(2); string(magic) == "\x1f\x8b" {
		var err error
		if unzipped, err = gzip.NewReader(in); err != nil {
			return nil, explainGzip(err)
		}
		in = bufio.NewReader(unzipped)
	}
	s, err := readPickle(in)
	if unzipped == nil {
		return s, err
	}
	if err == nil { // the checksum follows the data; padding may follow that
		if _, err = io.CopyN(io.Discard, in, pickle.MaxString); errors.Is(err, io.EOF) || errors.Is(err, gzip.ErrHeader) {
			err = nil
		}
	}
	if err != nil {
		return nil, explainGzip(err)
	}
	return s, nil
}

// checkFile refuses a file that is too large before any of it is read.
func checkFile(r io.Reader) error {
	file, isFile := r.(fs.File)
	if !isFile {
		return nil
	}
	switch info, err := file.Stat(); {
	case err != nil: // reading will tell, if it matters
	case info.IsDir():
		return errors.New("it is a directory, not a snapshot file")
	case info.Size() > pickle.MaxBytes:
		return fmt.Errorf("the file has %d bytes, and the limit is %d GiB", info.Size(), pickle.MaxBytes>>30)
	}
	return nil
}

func explainGzip(err error) error {
	_, corrupt := errors.AsType[flate.CorruptInputError](err)
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the file is truncated: its gzip stream breaks off")
	case corrupt || errors.Is(err, gzip.ErrChecksum) || errors.Is(err, gzip.ErrHeader):
		return fmt.Errorf("the gzip stream is corrupt: %w", err)
	}
	return err
}

func readPickle(in *bufio.Reader) (*Snapshot, error) {
	switch start, err := in.Peek(64); {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, err
	case len(start) == 0:
		return nil, errors.New("the file is empty")
	case start[0] != 0x80:
		start, _ = in.Peek(1024) // a shorter file tells as much as it can
		return nil, errors.New("not a memory snapshot: " + identify(start))
	}
	f := &folder{}
	f.decoder = pickle.NewDecoder(in, words)
	root, length, err := f.decoder.Decode(f)
	if err != nil {
		return nil, err
	}
	return f.assemble(root, length)
}

// lookalikes are the files that get mistaken for snapshots, by how they begin.
var lookalikes = []struct{ prefix, is string }{
	{"PK\x03\x04", "a zip archive, such as torch.save writes; snapshots come from _dump_snapshot"},
	{"version https://git-lfs", "a Git LFS pointer; fetch the file with git lfs pull"},
	{"\x28\xb5\x2f\xfd", "compressed with zstd; pipe it through zstd -dc"},
	{"\xfd7zXZ", "compressed with xz; pipe it through xz -dc"},
	{"BZh", "compressed with bzip2; pipe it through bzip2 -dc"},
	{"\x1f\x8b", "gzipped twice; pipe it through gzip -dc"},
	{"\xff\xfe", "UTF-16 text, which PowerShell's > makes of a binary file; copy it as bytes"},
	{"\xef\xbf\xbd", "a pickle that was damaged by being copied as text; copy it as bytes"},
	{"\xc2\x80", "a pickle that was damaged by being copied as text; copy it as bytes"},
	{"(dp", "a pickle of protocol 0; save it with protocol 2 to 5"},
	{"(lp", "a pickle of protocol 0; save it with protocol 2 to 5"},
	{"}q", "a pickle of protocol 1; save it with protocol 2 to 5"},
	{"]q", "a pickle of protocol 1; save it with protocol 2 to 5"},
	{"{", "JSON or other text, not a pickle"},
	{"[", "JSON or other text, not a pickle"},
	{"<", "HTML or XML, not a pickle; if it was downloaded, fetch the raw file"},
}

func identify(start []byte) string {
	text := bytes.TrimLeft(bytes.TrimPrefix(start, []byte("\uFEFF")), " \t\r\n")
	if bytes.HasPrefix(text, []byte("<")) && bytes.Contains(text, []byte("MemoryViz.js")) {
		return "it is the HTML page that PyTorch's trace_plot or segment_plot makes of one; give the pickle, as _dump_snapshot saves it"
	}
	for _, l := range lookalikes {
		if bytes.HasPrefix(text, []byte(l.prefix)) {
			return "it is " + l.is
		}
	}
	return fmt.Sprintf("it is not a pickle, and begins %+q", start[:min(len(start), 12)])
}
