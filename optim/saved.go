package optim

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/accel/accel"
	"github.com/accel/accel/tensor"
)

// Saved state is a safetensors file. The tensors are named "PARAMETER.SLOT", as in
// "0.exp_avg", and lie in that order; the rest is in the metadata.
const (
	savedFormat = "accel.optim"

	plainVersion  = 1
	masterVersion = 2 // adds master weights, and is written only if there are some

	metadataKey   = "__metadata__"
	maxHeaderSize = 100_000_000 // as in any safetensors file
)

type metadata struct {
	Format    string  `json:"format"`
	Version   int     `json:"version,string"`
	Algorithm string  `json:"algorithm"`
	Steps     int64   `json:"steps,string"`
	LR        float64 `json:"lr,string"`
	Checksum  uint32  `json:"crc32,string"` // see checksum
}

// checksum covers "ALGORITHM STEPS LR;", with LR as its bits in decimal, and the tensors' bytes.
func (m *metadata) checksum(data []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE(fmt.Appendf(nil, "%s %d %d;", m.Algorithm, m.Steps, math.Float64bits(m.LR))), crc32.IEEETable, data)
}

type savedTensor struct {
	DType   string `json:"dtype"`
	Shape   []int  `json:"shape"`
	Offsets [2]int `json:"data_offsets"`

	name  string
	state *tensor.Tensor
}

func (o *Optimizer) savedVersion() int {
	if len(o.masters) > 0 {
		return masterVersion
	}
	return plainVersion
}

// layout returns where each state tensor lies in the data of a file of that version, and the size of that.
func (o *Optimizer) layout(version int) (entries []savedTensor, size int) {
	for i, slots := range o.state {
		if version == plainVersion {
			slots = slots[:len(o.rule.slots)]
		}
		for j, x := range slots {
			end := size + x.Len()*x.DType().Size()
			entries = append(entries, savedTensor{
				DType: strings.ToUpper(x.DType().String()), Shape: append([]int{}, x.Shape()...), Offsets: [2]int{size, end},
				name: o.stateName(i, j), state: x,
			})
			size = end
		}
	}
	return entries, size
}

// Save waits for the steps queued so far, and writes the state with any master weights, the count
// of steps and the learning rate. It does not save the parameters or the other settings.
func (o *Optimizer) Save(ctx context.Context, s *accel.Stream, w io.Writer) error {
	return failure("Save", s, o.save(ctx, s, w))
}

func (o *Optimizer) save(ctx context.Context, s *accel.Stream, w io.Writer) error {
	if err := o.check(); err != nil {
		return err
	}
	if w == nil {
		return invalid("the writer is nil")
	}
	entries, size := o.layout(o.savedVersion())
	header, data := map[string]any{}, make([]byte, size)
	for _, entry := range entries {
		b, err := entry.state.Buffer()
		if err == nil {
			err = s.Download(ctx, data[entry.Offsets[0]:entry.Offsets[1]], b)
		}
		if err != nil {
			return err
		}
		header[entry.name] = entry
	}
	steps, err := tensor.Item[int64](ctx, s, o.steps)
	if err != nil {
		return err
	}
	meta := metadata{Format: savedFormat, Version: o.savedVersion(), Algorithm: o.rule.name, Steps: steps, LR: o.rule.lr}
	meta.Checksum = meta.checksum(data)
	header[metadataKey] = meta
	text, err := json.Marshal(header)
	if err != nil {
		return err
	}
	text = append(text, strings.Repeat(" ", -len(text)&7)...) // aligns the data
	if _, err := w.Write(append(binary.LittleEndian.AppendUint64(nil, uint64(len(text))), text...)); err != nil {
		return err
	}
	_, err = w.Write(data)
	return err
}

// Load restores what [Optimizer.Save] wrote for the same algorithm and shapes, on any device.
// It reads no further than that, and changes nothing unless all of it is sound. If the state has
// no master weights and the optimizer does, they are copied from the parameters, so restore those first.
func (o *Optimizer) Load(s *accel.Stream, r io.Reader) error { return failure("Load", s, o.load(s, r)) }

func (o *Optimizer) load(s *accel.Stream, r io.Reader) error {
	if err := o.check(); err != nil {
		return err
	}
	if r == nil {
		return invalid("the reader is nil")
	}
	header, meta, err := readHeader(r)
	if err != nil {
		return err
	}
	if meta.Version > o.savedVersion() {
		return invalid("the state has master weights, as of format version %d, and this optimizer has none; see WithMasterWeights", meta.Version)
	}
	entries, size := o.layout(meta.Version)
	if meta.Algorithm != o.rule.name || len(header)-1 != len(entries) {
		return invalid("the state is %d tensors of %q, and this optimizer has %d of %q", len(header)-1, meta.Algorithm, len(entries), o.rule.name)
	}
	for _, want := range entries {
		var got savedTensor
		if json.Unmarshal(header[want.name], &got) != nil {
			return invalid("the state has no tensor %s", want.name)
		}
		if got.DType != want.DType || !slices.Equal(got.Shape, want.Shape) || got.Offsets != want.Offsets {
			return invalid("tensor %s was saved as %s%v at bytes %v, and must be %s%v at %v",
				want.name, got.DType, got.Shape, got.Offsets, want.DType, want.Shape, want.Offsets)
		}
	}
	data, err := readPart(r, make([]byte, 0, size+bytes.MinRead), size, "tensors")
	if err != nil {
		return err
	}
	if meta.checksum(data) != meta.Checksum {
		return invalid("the saved state is damaged: its checksum differs")
	}

	if meta.Version < o.savedVersion() {
		if err := o.resetMasters(s); err != nil {
			return err
		}
	}
	for _, entry := range entries {
		if err := tensor.WriteBytes(s, entry.state, data[entry.Offsets[0]:entry.Offsets[1]]); err != nil {
			return err
		}
	}
	o.rule.lr = meta.LR
	return tensor.Write(s, o.steps, []int64{meta.Steps})
}

func readHeader(r io.Reader) (header map[string]json.RawMessage, meta metadata, err error) {
	const foreign = "this is not the saved state of an accel optimizer"
	prefix, err := readPart(r, nil, 8, "length")
	if err != nil {
		return nil, meta, err
	}
	size := binary.LittleEndian.Uint64(prefix)
	if size > maxHeaderSize {
		return nil, meta, invalid(foreign+": its header would have %d bytes, and the limit is %d", size, maxHeaderSize)
	}
	text, err := readPart(r, nil, int(size), "header")
	switch {
	case err != nil:
		return nil, meta, err
	case json.Unmarshal(text, &header) != nil || json.Unmarshal(header[metadataKey], &meta) != nil || meta.Format != savedFormat:
		return nil, meta, invalid(foreign)
	case meta.Version != plainVersion && meta.Version != masterVersion:
		return nil, meta, invalid("the state has format version %d, and this release reads up to version %d", meta.Version, masterVersion)
	}
	return header, meta, nonNegative(setting{"the saved step count", float64(meta.Steps)}, setting{"the saved LR", meta.LR})
}

// readPart reads into room, and takes more memory only as r gives bytes: a damaged file may claim any size.
func readPart(r io.Reader, room []byte, size int, what string) ([]byte, error) {
	part := bytes.NewBuffer(room)
	switch _, err := part.ReadFrom(io.LimitReader(r, int64(size))); {
	case err != nil && !errors.Is(err, io.ErrUnexpectedEOF):
		return nil, fmt.Errorf("reading the saved state: %w", err)
	case part.Len() < size:
		return nil, invalid("the saved state is cut short: its %s should have %d bytes, not %d", what, size, part.Len())
	}
	return part.Bytes(), nil
}
