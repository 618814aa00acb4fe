package safetensors

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/accel/accel/internal/core/apierror"
	"github.com/accel/accel/internal/core/layout"
)

// A file is the size of its header in 8 bytes, the header in JSON, and the tensors with no gaps.
const (
	prefixSize    = 8
	maxHeaderSize = 100_000_000 // the reference implementation's limit
	metadataKey   = "__metadata__"
)

type header struct {
	entries  []*entry // in the order of their data
	byName   map[string]*entry
	metadata map[string]string
	size     int // of the data
}

type entry struct {
	Info
	begin, end int
}

// record is a tensor in the header's JSON.
type record struct {
	DType   string `json:"dtype"`
	Shape   []int  `json:"shape"`
	Offsets []int  `json:"data_offsets"`
}

// lookalikes are how the files start that people are given in place of weights in this format.
var lookalikes = []struct{ start, description string }{
	{"version ", "a Git LFS pointer; fetch the file with git lfs pull"},
	{"PK\x03\x04", "a zip archive, as torch.save writes; convert it with safetensors.torch.save_file"},
	{"\x80\x02", "a pickle, as torch.save once wrote; convert it with safetensors.torch.save_file"},
	{"GGUF", "a GGUF file"},
	{"\x1f\x8b", "compressed with gzip"},
	{"<", "a web page, perhaps from a download that failed"},
	{"{", "JSON, perhaps the index of a sharded model; open the shards that it names"},
}

// readHeader leaves r at the start of the data.
func readHeader(r io.Reader) (header, error) {
	prefix, err := readPart(r, prefixSize, "the size of the header")
	if err != nil {
		return header{}, err
	}
	size := le.Uint64(prefix)
	if size > maxHeaderSize {
		for _, other := range lookalikes {
			if bytes.HasPrefix(prefix, []byte(other.start)) {
				return header{}, apierror.Invalid("this is not safetensors: it seems to be %s", other.description)
			}
		}
		return header{}, apierror.Invalid("this is not safetensors: its header would have %d bytes, and the limit is %d", size, maxHeaderSize)
	}
	text, err := readPart(r, int(size), "the header")
	if err != nil {
		return header{}, err
	}
	return parseHeader(text)
}

// readPart takes no more memory than r has bytes, whatever the size.
func readPart(r io.Reader, size int, what string) ([]byte, error) {
	part, err := io.ReadAll(io.LimitReader(r, int64(size)))
	if err == nil && len(part) < size {
		err = apierror.Invalid("the file is cut short: %s needs %d bytes, and has %d", what, size, len(part))
	}
	return part, err
}

func parseHeader(text []byte) (header, error) {
	h := header{byName: map[string]*entry{}}
	if !utf8.Valid(text) {
		return h, apierror.Invalid("the header is not UTF-8")
	}
	if err := json.Unmarshal(text, new(json.RawMessage)); err != nil {
		return h, apierror.Invalid("the header is not JSON: %v", err)
	}
	// A map would hide a name that comes twice.
	members := json.NewDecoder(bytes.NewReader(text))
	if token, _ := members.Token(); token != json.Delim('{') {
		return h, apierror.Invalid("the header is not a JSON object")
	}
	for members.More() {
		token, _ := members.Token() // the text is valid, so this is a key
		if err := h.addMember(token.(string), members); err != nil {
			return h, err
		}
	}
	return h, h.arrange()
}

func (h *header) addMember(name string, value *json.Decoder) error {
	if name == metadataKey {
		if value.Decode(&h.metadata) != nil {
			return apierror.Invalid("%s must be an object whose values are strings", metadataKey)
		}
		return nil
	}
	if h.byName[name] != nil {
		return about(name, apierror.Invalid("the header has it twice"))
	}
	var r record
	if err := value.Decode(&r); err != nil {
		if e, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			err = apierror.Invalid("its %s cannot have the JSON %.40s", cmp.Or(e.Field, "entry"), e.Value)
		}
		return about(name, err)
	}
	if err := r.check(); err != nil {
		return about(name, err)
	}
	e := &entry{Info{name, r.Shape, r.DType, storedTypes[r.DType].loadsAs}, r.Offsets[0], r.Offsets[1]}
	h.entries = append(h.entries, e)
	h.byName[name] = e
	return nil
}

func (r *record) check() error {
	stored, known := storedTypes[r.DType]
	switch {
	case !known:
		return apierror.Invalid("its dtype %.40q is not one of the format's", r.DType)
	case r.Shape == nil:
		return apierror.Invalid("it has no shape")
	case len(r.Offsets) != 2 || r.Offsets[0] < 0 || r.Offsets[1] < r.Offsets[0]:
		return apierror.Invalid("its data_offsets %s are not a start and an end", formatList(r.Offsets))
	case slices.ContainsFunc(r.Shape, func(n int) bool { return n < 0 }):
		return apierror.Invalid("its shape %s has a negative dimension", formatList(r.Shape))
	}
	description := r.DType + formatList(r.Shape)
	size := uint64(stored.bits)
	for _, n := range r.Shape {
		var overflow uint64
		overflow, size = bits.Mul64(size, uint64(n))
		if overflow != 0 {
			return apierror.Invalid("%s has too many elements to count", description)
		}
	}
	if size%8 != 0 {
		return apierror.Invalid("%s is not a whole number of bytes", description)
	}
	if span := r.Offsets[1] - r.Offsets[0]; size/8 != uint64(span) {
		return apierror.Invalid("%s has %d bytes, but its data_offsets %s span %d", description, size/8, formatList(r.Offsets), span)
	}
	return nil
}

// formatList prints numbers from a header for an error, with only the start of a long list.
func formatList(numbers []int) string {
	const shown = 16
	if len(numbers) <= shown {
		return layout.Format(numbers)
	}
	start := strings.TrimSuffix(layout.Format(numbers[:shown]), "]")
	return fmt.Sprintf("%s and %d more]", start, len(numbers)-shown)
}

// arrange sorts the entries, and requires each to start where the one before it ends.
func (h *header) arrange() error {
	slices.SortStableFunc(h.entries, func(a, b *entry) int { return cmp.Or(cmp.Compare(a.begin, b.begin), cmp.Compare(a.end, b.end)) })
	for i, e := range h.entries {
		switch {
		case e.begin < h.size:
			return about(e.Name, apierror.Invalid("it starts at byte %d, inside tensor %.200q", e.begin, h.entries[i-1].Name))
		case e.begin > h.size:
			return about(e.Name, apierror.Invalid("the %d bytes before it belong to no tensor", e.begin-h.size))
		}
		h.size = e.end
	}
	return nil
}

// checkSize requires the tensors to fill that many bytes exactly.
func (h *header) checkSize(size int) error {
	for _, e := range h.entries {
		if e.end > size {
			return about(e.Name, apierror.Invalid("the file is cut short: it has %d of the tensor's %d bytes", size-e.begin, e.end-e.begin))
		}
	}
	switch {
	case size == h.size:
		return nil
	case len(h.entries) == 0:
		return apierror.Invalid("the file has data, but its header names no tensor")
	}
	return about(h.entries[len(h.entries)-1].Name, apierror.Invalid("it is the last, but the file goes on after it"))
}
