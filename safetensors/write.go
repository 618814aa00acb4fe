package safetensors

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/base/atomicfile"
	"github.com/accel/accel/internal/core/apierror"
	"github.com/accel/accel/internal/core/layout"
	"github.com/accel/accel/internal/weightfile"
	"github.com/accel/accel/tensor"
)

// Contents is what a file is written from. Names and metadata must be UTF-8.
type Contents struct {
	// Tensors may be views, pinned, or on any device.
	Tensors map[string]*tensor.Tensor

	// Bytes are stored as U8 vectors, such as the state of an optimizer or a generator. See [File.Bytes].
	Bytes map[string][]byte

	Metadata map[string]string
}

// WriteFile is [Write] to a file, which appears whole or not at all: after an error or a crash an older
// one is untouched.
func WriteFile(ctx context.Context, s *accel.Stream, name string, c Contents) error {
	p, err := c.plan()
	if err == nil {
		err = atomicfile.Write(name, func(w io.Writer) error { return p.write(ctx, s, w) })
	}
	return apierror.New("safetensors.WriteFile", s.Device(), err)
}

// Write waits for the work queued on s and for whatever else writes the tensors, and writes them a few
// megabytes at a time. Equal contents give equal bytes, in which every tensor is aligned to its type.
func Write(ctx context.Context, s *accel.Stream, w io.Writer, c Contents) error {
	p, err := c.plan()
	switch {
	case err != nil:
	case w == nil:
		err = apierror.Invalid("the writer is nil")
	default:
		err = p.write(ctx, s, w)
	}
	return apierror.New("safetensors.Write", s.Device(), err)
}

// plan is a file that is ready to be written.
type plan struct {
	header []byte
	items  []item
}

type item struct {
	name    string
	element dtype.DType
	shape   []int

	tensor *tensor.Tensor // if nil, the item is bytes
	bytes  []byte
}

func (c *Contents) plan() (*plan, error) {
	p := new(plan)
	for name, x := range c.Tensors {
		if _, err := x.Buffer(); err != nil {
			return nil, weightfile.About(name, err)
		}
		if _, twice := c.Bytes[name]; twice {
			return nil, weightfile.About(name, apierror.Invalid("it is in both Tensors and Bytes"))
		}
		p.items = append(p.items, item{name: name, element: x.DType(), shape: append([]int{}, x.Shape()...), tensor: x})
	}
	for name, data := range c.Bytes {
		p.items = append(p.items, item{name: name, element: dtype.U8, shape: []int{len(data)}, bytes: data})
	}
	slices.SortFunc(p.items, func(a, b item) int {
		return cmp.Or(cmp.Compare(b.element.Size(), a.element.Size()), cmp.Compare(a.name, b.name))
	})
	return p, p.encodeHeader(c.Metadata)
}

func (p *plan) encodeHeader(metadata map[string]string) error {
	for key, value := range metadata {
		if !utf8.ValidString(key) || !utf8.ValidString(value) {
			return apierror.Invalid("the metadata under %q is not UTF-8; store it in Bytes", key)
		}
	}
	members := map[string]any{}
	if len(metadata) > 0 {
		members[metadataKey] = metadata
	}
	offset := 0
	for _, it := range p.items {
		if it.name == metadataKey || !utf8.ValidString(it.name) {
			return weightfile.About(it.name, apierror.Invalid("a name must be UTF-8, and not %s", metadataKey))
		}
		stored := storedName(it.element)
		if _, ok := storedTypes[stored]; !ok {
			return weightfile.About(it.name, apierror.Invalid("the format has no type for %s", it.element))
		}
		end := offset + layout.Product(it.shape)*it.element.Size()
		members[it.name] = record{stored, it.shape, []int{offset, end}}
		offset = end
	}
	text, err := json.Marshal(members)
	if err != nil {
		return err
	}
	text = append(text, bytes.Repeat([]byte{' '}, -len(text)&7)...) // aligns the data
	if len(text) > maxHeaderSize {
		return apierror.Invalid("the header would have %d bytes, and the limit is %d", len(text), maxHeaderSize)
	}
	p.header = append(le.AppendUint64(nil, uint64(len(text))), text...)
	return nil
}

func (p *plan) write(ctx context.Context, s *accel.Stream, w io.Writer) error {
	buffered := bufio.NewWriterSize(w, 64<<10)
	_, _ = buffered.Write(p.header) // an error is kept, and returned by every later call
	var chunk []byte
	for _, it := range p.items {
		if it.tensor == nil {
			_, _ = buffered.Write(it.bytes)
			continue
		}
		err := tensor.Do(s.WithContext(ctx), func(t *tensor.Scope) {
			x := it.tensor
			if x.Device() != s.Device() || !x.IsContiguous() {
				x = t.Clone(x)
			}
			flat := x.Reshape(x.Len())
			for begin := 0; begin < x.Len() && t.Err() == nil; begin += chunkElements {
				part, err := flat.Slice(0, begin, min(begin+chunkElements, x.Len())).Buffer()
				if err == nil {
					chunk = slices.Grow(chunk[:0], part.Size())[:part.Size()]
					err = s.Download(ctx, chunk, part)
				}
				if err == nil {
					_, err = buffered.Write(chunk)
				}
				t.Fail(err)
			}
		})
		if err != nil {
			return weightfile.About(it.name, err)
		}
	}
	return buffered.Flush()
}
