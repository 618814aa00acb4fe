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

	"github.com/accel/accel/internal/core/apierror"
	"github.com/accel/accel/internal/core/layout"
	"github.com/accel/accel/internal/weightfile"
)

// A file is the size of its header in 8 bytes, the header in JSON, and the tensors with no gaps.
const (
	prefixSize    = 8
	maxHeaderSize = 100_000_000 // the reference implementation's limit
	metadataKey   = "__metadata__"
)

// header is that of one file. It implements [weightfile.Header].
type header struct {
	entries  []*entry // in the order of their data
	byName   map[string]*entry
	metadata map[string]string
	size     int // of the data
}

type entry struct {
	Info
	weightfile.Extent
	shard *shard // that holds it
}

// record is a tensor in the header's JSON.
type record struct {
	DType   string `json:"dtype"`
	Shape   []int  `json:"shape"`
	Offsets []int  `json:"data_offsets"`
}

func (h *header) Decode(r io.Reader) (size int, err error) {
	prefix, err := readPart(r, prefixSize, "the size of the header")
	if err != nil {
		return 0, err
	}
	length := le.Uint64(prefix)
	if length > maxHeaderSize {
		if other := weightfile.Lookalike(prefix); other != "" {
			return 0, apierror.Invalid("this is not safetensors: it seems to be %s", other)
		}
		return 0, apierror.Invalid("this is not safetensors: its header would have %d bytes, and the limit is %d", length, maxHeaderSize)
	}
	text, err := readPart(r, int(length), "the header")
	if err != nil {
		return 0, err
	}
	*h, err = parseHeader(text)
	return h.size, err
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
	if err := checkJSON("the header", text); err != nil {
		return h, err
	}
	if err := eachMember("the header", json.NewDecoder(bytes.NewReader(text)), h.addMember); err != nil {
		return h, err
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
		return weightfile.About(name, apierror.Invalid("the header has it twice"))
	}
	var r record
	if err := value.Decode(&r); err != nil {
		if e, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			err = apierror.Invalid("its %s cannot have the JSON %.40s", cmp.Or(e.Field, "entry"), e.Value)
		}
		return weightfile.About(name, err)
	}
	if err := r.check(); err != nil {
		return weightfile.About(name, err)
	}
	e := &entry{
		Info:   Info{name, r.Shape, r.DType, storedTypes[r.DType].loadsAs},
		Extent: weightfile.Extent{Begin: r.Offsets[0], End: r.Offsets[1]},
	}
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
	slices.SortStableFunc(h.entries, func(a, b *entry) int { return cmp.Or(cmp.Compare(a.Begin, b.Begin), cmp.Compare(a.End, b.End)) })
	for i, e := range h.entries {
		switch {
		case e.Begin < h.size:
			return weightfile.About(e.Name, apierror.Invalid("it starts at byte %d, inside tensor %.200q", e.Begin, h.entries[i-1].Name))
		case e.Begin > h.size:
			return weightfile.About(e.Name, apierror.Invalid("the %d bytes before it belong to no tensor", e.Begin-h.size))
		}
		h.size = e.End
	}
	return nil
}

// CheckSize requires the tensors to fill that many bytes exactly.
func (h *header) CheckSize(size int) error {
	for _, e := range h.entries {
		if err := e.CheckWithin(size); err != nil {
			return weightfile.About(e.Name, err)
		}
	}
	switch {
	case size == h.size:
		return nil
	case len(h.entries) == 0:
		return apierror.Invalid("the file has data, but its header names no tensor")
	}
	return weightfile.About(h.entries[len(h.entries)-1].Name, apierror.Invalid("it is the last, but the file goes on after it"))
}
