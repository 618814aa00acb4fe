package gguf

import (
	"cmp"
	"fmt"
	"io"
	"math/bits"
	"slices"

	"github.com/accel/accel/internal/core/apierror"
	"github.com/accel/accel/internal/core/layout"
	"github.com/accel/accel/internal/weightfile"
	"github.com/accel/accel/tensor"
)

// A file is the magic, the version, the numbers of tensors and of keys, the keys with their values, and the tensors'
// descriptions. Their offsets count from the next multiple of the alignment.
const (
	magic            = "GGUF"
	alignmentKey     = "general.alignment"
	defaultAlignment = 32

	leastKeySize    = lengthSize + kindSize + 1
	leastTensorSize = lengthSize + 4 + 4 + 8 // an empty name, the rank, the type and the offset

	maxSize = 1 << 60 // of a dimension, an offset or a tensor's bytes, so that no sum of them overflows
)

// header implements [weightfile.Header].
type header struct {
	path string // for errors; empty if it was parsed from memory

	keys    []string
	values  map[string]Value
	entries []*entry
	byName  map[string]*entry
}

type entry struct {
	Info
	weightfile.Extent
	sized bool // otherwise the extent is empty
}

func (h *header) Decode(r io.Reader) (size int, err error) {
	d := &decoder{r: r}
	decodeVersion(d)
	tensors := d.count("tensors", leastTensorSize)
	keys := d.count("keys", leastKeySize)
	if d.err != nil {
		return 0, d.err
	}
	h.values, h.byName = map[string]Value{}, map[string]*entry{}
	for range keys {
		if err := h.decodeKey(d); err != nil {
			return 0, err
		}
	}
	for range tensors {
		if err := h.decodeTensor(d); err != nil {
			return 0, err
		}
	}
	return h.arrange(d.offset)
}

func decodeVersion(d *decoder) {
	d.take(len(magic) + 4)
	if d.err != nil {
		return
	}
	start := d.field.Bytes()
	switch version := le.Uint32(start[len(magic):]); {
	case string(start[:len(magic)]) != magic:
		d.failf("this is not GGUF: %s", describeStart(start))
	case version == 1:
		d.failf("this is version 1 of GGUF, and accel reads versions 2 and 3; convert the model again")
	case version != 0 && version&0xffff == 0:
		d.failf("this is a big-endian GGUF file, and accel reads little-endian ones; convert it with gguf-convert-endian")
	case version != 2 && version != 3:
		d.failf("this is version %d of GGUF, and accel reads versions 2 and 3", version)
	}
}

// describeStart says what is known of a file of another format from its first 8 bytes.
func describeStart(start []byte) string {
	switch string(start[:len(magic)]) {
	case "lmgg", "fmgg", "tjgg":
		return "it is in one of the formats that ggml had before; convert the model again"
	}
	if size := le.Uint64(start); size > 0 && size <= maxHeaderSize {
		return "it seems to be safetensors; open it with package safetensors"
	}
	if other := weightfile.Lookalike(start); other != "" {
		return "it seems to be " + other
	}
	return fmt.Sprintf("it starts with %q", start)
}

func (h *header) decodeKey(d *decoder) error {
	key := d.text()
	if d.err != nil {
		return d.err
	}
	if _, twice := h.values[key]; twice {
		d.failf("the header has it twice")
	}
	k := d.kind()
	h.keys = append(h.keys, key)
	h.values[key] = Value{&origin{h.path, key}, k, d.value(k)}
	return aboutKey(key, d.err)
}

func aboutKey(key string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("key %.200q: %w", key, err)
}

func (h *header) value(key string) Value {
	if v, ok := h.values[key]; ok {
		return v
	}
	return Value{origin: &origin{h.path, key}}
}

func (h *header) decodeTensor(d *decoder) error {
	name := d.text()
	if d.err != nil {
		return d.err
	}
	if h.byName[name] != nil {
		d.failf("the header has it twice")
	}
	shape := decodeShape(d)
	stored := typeNumbered(d.uint32())
	offset := d.uint64()
	if offset > maxSize {
		d.failf("its offset %d is past the end of any file", offset)
	}
	if d.err != nil {
		return weightfile.About(name, d.err)
	}
	size, err := stored.size(shape)
	e := &entry{
		Info:   Info{name, shape, stored.name, stored.element, stored.quantization},
		Extent: weightfile.Extent{Begin: int(offset), End: int(offset) + size},
		sized:  stored.blockSize > 0,
	}
	h.entries = append(h.entries, e)
	h.byName[name] = e
	return weightfile.About(name, err)
}

// decodeShape reverses the file's dimensions, of which the first varies fastest.
func decodeShape(d *decoder) []int {
	rank := d.uint32()
	if rank > tensor.MaxRank {
		d.failf("it has %d dimensions, and the limit is %d", rank, tensor.MaxRank)
		return nil
	}
	shape := make([]int, rank)
	for axis := range slices.Backward(shape) {
		n := d.uint64()
		if n > maxSize {
			d.failf("its dimension of %d is too large", n)
		}
		shape[axis] = int(n)
	}
	return shape
}

// size returns the bytes of a tensor, or 0 if the type's size is unknown.
func (t storedType) size(shape []int) (int, error) {
	if t.blockSize == 0 {
		return 0, nil
	}
	blocks := append([]int{1}, shape...)
	row := &blocks[len(blocks)-1]
	if *row%t.blockLen != 0 {
		return 0, apierror.Invalid("the rows of %s%s are not whole blocks of %d", t.name, layout.Format(shape), t.blockLen)
	}
	*row /= t.blockLen
	size := uint64(t.blockSize)
	for _, n := range slices.Backward(blocks) {
		var overflow uint64
		overflow, size = bits.Mul64(size, uint64(n))
		if overflow != 0 || size > maxSize {
			return 0, apierror.Invalid("%s%s has too many elements to count", t.name, layout.Format(shape))
		}
	}
	return int(size), nil
}

func (h *header) alignment() (int, error) {
	v := h.value(alignmentKey)
	if !v.Exists() {
		return defaultAlignment, nil
	}
	if v.kind != kindUint32 || bits.OnesCount64(unsignedOf(v.encoded)) != 1 {
		return 0, aboutKey(alignmentKey, apierror.Invalid("it must be a uint32 and a power of two, not %s", v.describe()))
	}
	return int(unsignedOf(v.encoded)), nil
}

// arrange makes the extents count from the end of the header, and returns where the last ends. They must be
// aligned and apart.
func (h *header) arrange(headerSize int) (end int, err error) {
	alignment, err := h.alignment()
	if err != nil {
		return 0, err
	}
	padding := -headerSize & (alignment - 1)
	var previous *entry
	for _, e := range slices.SortedStableFunc(slices.Values(h.entries), func(a, b *entry) int { return cmp.Compare(a.Begin, b.Begin) }) {
		switch {
		case e.Begin%alignment != 0:
			return 0, weightfile.About(e.Name, apierror.Invalid("its offset %d is not a multiple of the alignment, %d", e.Begin, alignment))
		case e.Size() == 0:
			e.Extent = weightfile.Extent{}
		case padding+e.Begin < end:
			return 0, weightfile.About(e.Name, apierror.Invalid("it starts at byte %d, inside tensor %.200q", e.Begin, previous.Name))
		default:
			e.Begin += padding
			e.End += padding
			previous, end = e, e.End
		}
	}
	return end, nil
}

// CheckSize lets the file go on after its last tensor, since writers pad it.
func (h *header) CheckSize(size int) error {
	for _, e := range h.entries {
		if err := e.CheckWithin(size); err != nil {
			return weightfile.About(e.Name, err)
		}
	}
	return nil
}
